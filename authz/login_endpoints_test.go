package authz

import (
	"net/url"
	"strings"
	"testing"
)

func TestNextIsEscapedAndNeverDecoded(t *testing.T) {
	for next, want := range map[string]string{
		"/a%2Fb/é?q=a b#/c": "/a%2Fb/%C3%A9?q=a%20b#/c", "/%2Fother.test/é": "/%2Fother.test/%C3%A9", `/\other.test`: "/%5Cother.test",
	} {
		if got, ok := localTarget(next); !ok || got != want {
			t.Errorf("%s: want %s, got %s and %t", next, want, got, ok)
		}
	}
}

func TestNextCannotClimbIntoTheBridgesPaths(t *testing.T) {
	for _, next := range []string{"/a%2Fb/../_bridge/logout", "/_bridge//../logout", "/a/%2E%2e/_bridge/logout", "/./_bridge/logout"} {
		if target, ok := localTarget(next); ok {
			t.Errorf("%s was taken, as %s", next, target)
		}
	}
}

func FuzzNext(f *testing.F) {
	for _, next := range []string{"/a?b#c", "//other.test", "/\t/other.test", "/%2Fother.test/a b", "/a/%2e%2e/_bridge/logout", "https://other.test"} {
		f.Add(next)
	}
	f.Fuzz(func(t *testing.T, next string) {
		target, ok := localTarget(next)
		if !ok {
			return
		}
		u, err := (&url.URL{Scheme: "https", Host: "here.test"}).Parse(pathOf(target))
		if err != nil || u.Host != "here.test" || strings.HasPrefix(u.Path, "/_bridge/") || strings.ContainsAny(target, "\\\t\r\n ") {
			t.Errorf("%q leads to %v (%v)", next, u, err)
		}
	})
}
