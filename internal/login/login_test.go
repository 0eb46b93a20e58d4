package login

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newService(t testing.TB) *Service {
	s, err := New(newCache(t), [][]byte{bytes.Repeat([]byte{7}, 32)}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func visit(host, cookies string) authz.Visit {
	return authz.Visit{Scheme: "https", Request: &authz.Request{Host: host, Header: map[string]string{"cookie": cookies}}}
}

func TestOnlyTheBridgesCookiesAreStripped(t *testing.T) {
	const ours = "__Host-authzbridge-session-1=s"
	for header, want := range map[string]string{
		ours:                                    "",
		ours + "; authzbridge-login-x.0=a; b=2": "b=2",
		`a="1,2"; ` + ours + `; b={"c":1, "d"}`: `a="1,2"; b={"c":1, "d"}`,
		"a=1," + ours + ",b=2":                  "a=1;b=2", // repeated HTTP/1 lines
		"a=authzbridge-session-1;  b":           "a=authzbridge-session-1;  b",
	} {
		if got := newService(t).StripCookies(header); got != want {
			t.Errorf("%q: want %q, got %q", header, want, got)
		}
	}
}

func FuzzCookies(f *testing.F) {
	s, login := newService(f), &authz.Login{}
	f.Add("a=1; ", "; b=2")
	f.Add("__Host-authzbridge-login-x.0=AQ,\t", ",")
	f.Fuzz(func(t *testing.T, before, after string) {
		secret := newSessionCookie(0)
		v := visit("a.test", before+hostPrefix+sessionPrefix+loginID(login)+"="+secret+after)
		if s.Credential(v, login) == secret && strings.Contains(s.StripCookies(v.Header["cookie"]), secret) {
			t.Errorf("a cookie that counts as a credential reaches the application: %q", v.Header["cookie"])
		}
		if _, ok := s.openAttempt(v, "x"); ok {
			t.Errorf("a forged attempt opened: %q", v.Header["cookie"])
		}
	})
}

// What a browser or Redis holds outlives a release. If these fail, add a version; never change the constants.

func TestAnAttemptOfVersionOneOpensOnItsOwnHostUntilItExpires(t *testing.T) {
	const cookie = "__Host-authzbridge-login-s.0=Ae41MiR9CRMPG2mCM7wD6O6_AXAffqD9IJXEgSpgXZ9paJp7b4GDHh5g4gzfnonWEoPzku4aitYdHJrIRt-N1Ax6hegqzSdCiN9ueGvJBQomHszDcmdwEQRReQE9qIlC3Qg"
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		want := attempt{Login: "l", Nonce: "n", Verifier: "v", Expires: time.Now().Add(attemptTTL).Unix(), state: "s", returnURL: "/a?b"}
		if got, ok := s.openAttempt(visit("A.test:443", cookie), "s"); !ok || got != want {
			t.Errorf("got %+v", got)
		}
		if _, ok := s.openAttempt(visit("b.test", cookie), "s"); ok {
			t.Error("it opened on another host")
		}
		time.Sleep(attemptTTL + time.Second)
		if _, ok := s.openAttempt(visit("a.test", cookie), "s"); ok {
			t.Error("it opened late")
		}
	})
}

func TestASessionAndItsCookieOfVersionOneStillOpen(t *testing.T) {
	const stored = `{"v":1,"accessToken":"a","refreshToken":"r","idToken":"i","useUntil":"2000-01-01T00:00:00Z",` +
		`"refreshAt":"1999-01-01T00:00:00Z","spent":true,"failure":{"class":"unavailable","reason":"down"}}`
	s, err := decodeSession(cache.Record{Value: []byte(stored)})
	if err != nil || s.AccessToken+s.RefreshToken+s.IDToken != "ari" || s.UseUntil.Year() != 2000 || s.RefreshAt.Year() != 1999 ||
		!s.Spent || s.whyUnusable().Error() != "down" {
		t.Errorf("got %+v (%v)", s, err)
	}

	if c, ok := parseSessionCookie("AQcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHAAAAAAAAA-gC"); !ok || c.Issued != 1000 || c.Streak != 2 {
		t.Errorf("got %+v", c)
	}
}
