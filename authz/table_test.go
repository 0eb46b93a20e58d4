package authz

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/authzbridge/authzbridge/authz/internal/match"
)

// verdict is the route that allowed a request, or else the denial's code.
func verdict(t testing.TB, a *Authorizer, method, host, target string) string {
	d := a.Decide(t.Context(), request(method, host, target), 0)
	return cmp.Or(d.Reply.Code, d.Route)
}

func TestTheMostSpecificHostWinsWithNoFallback(t *testing.T) {
	a := newAuthorizer(t, Config{},
		public("exact", "API.Example.com.", "/v1"), public("near", "*.api.example.com:443", ""), public("far", "*.example.com", ""),
		public("v6", "[0::1]", ""))
	for host, want := range map[string]string{
		"api.example.com": "exact", "API.EXAMPLE.COM.:8443": "exact", "a.api.example.com": "near", "a.b.api.example.com": "near",
		"www.example.com": "far", "xapi.example.com": "far", "[::1]:80": "v6",
		"example.com": "route_unknown", "notexample.com": "route_unknown",
		"": "request_malformed", ".example.com": "request_malformed", "evil.test/.example.com": "request_malformed",
		"api.example.com:80@evil.test": "request_malformed", "a.example.com,b.example.com": "request_malformed", "[::1%25x]": "request_malformed",
	} {
		if got := verdict(t, a, "GET", host, "/v1"); got != want {
			t.Errorf("%q: want %s, got %s", host, want, got)
		}
	}
	if got := verdict(t, a, "GET", "api.example.com", "/v2"); got != "route_unknown" {
		t.Errorf("fell back to %s", got)
	}
}

func pathRoutes() []Route {
	return []Route{
		public("root", "*", "/"), public("admin", "*", "/admin/"), public("deep", "*", "/a/secret"),
		public("mixed", "*", "/Docs/caf%C3%A9"), public("reads", "*", "/admin", "get"),
	}
}

func TestTheLongestPrefixWinsOnlyIfEveryReadingAgrees(t *testing.T) {
	a := newAuthorizer(t, Config{}, pathRoutes()...)
	for want, targets := range map[string][]string{
		"root":  {"/", "/administrator", "/x/admin", "/?/admin/..", "//x", "/X%2Fy;z", "/...", "/.env", "/_bridges", "/%252e%252e/admin"},
		"admin": {"/admin", "/admin/", "/admin?x", "/admin//A;b"},
		"mixed": {"/Docs/caf%C3%A9/x"},
		"path_ambiguous": {
			"/ADMIN", "/%61dmin", "//admin", "/admin;x", `/admin\x`, "/admin%2fx", "/;/admin", "/docs/caf%C3%A9", "/a/%C5%BFecret",
			"/a;x%2Fb/secret", `/a;x\b/secret`, "/x/..", "/x/./y", "/x/%2E%2e/y", "/x/..;/y", `/x\..\y`, "/x;%2f..%2fy",
		},
		"request_malformed":    {"", "*", "http://evil.test/", "/admin#x", "/a b", "/\t/evil.test", "/100%", "/%zz"},
		"bridge_route_missing": {"/_bridge", "/_bridge/exchange?t=x", "//_Bridge/x"},
	} {
		for _, target := range targets {
			if got := verdict(t, a, "POST", "any.test", target); got != want {
				t.Errorf("%q: want %s, got %s", target, want, got)
			}
		}
	}
	for _, method := range []string{"GET", "HEAD", "get"} {
		if got := verdict(t, a, method, "any.test", "/admin"); got != "reads" {
			t.Errorf("%s went to %s", method, got)
		}
	}
}

var pathParameter = regexp.MustCompile(`;[^/]*`)

// checkPath holds the table against applications that tidy a path in their own ways, and the way
// back against a client that resolves it.
func checkPath(t testing.TB, a *Authorizer, target string) string {
	r := request("POST", "any.test:8443", target)
	d := a.Decide(t.Context(), r, 0)
	if d.Outcome != Allow {
		return ""
	}
	// Browsers read a backslash as a slash.
	if back, err := url.Parse(strings.ReplaceAll(r.ReturnURL(), `\`, "/")); err == nil && (back.Scheme != "" || back.Host != "" && back.Host != r.Host) {
		return "the way back leads to " + back.String()
	}
	decode := func(s string) string { s, _ = url.PathUnescape(s); return s }
	for _, reading := range []string{
		r.path(), decode(r.path()), decode(pathParameter.ReplaceAllString(r.path(), "")), strings.ToLower(strings.ReplaceAll(decode(r.path()), `\`, "/")),
	} {
		if clean := path.Clean(reading); d.Route == "root" && (match.UnderPrefix(clean, "/admin") || match.UnderPrefix(clean, "/a/secret")) {
			return "the root route lets it reach " + clean
		}
	}
	return ""
}

func TestNoMixOfTricksReachesAnotherRouteOrHost(t *testing.T) {
	a := newAuthorizer(t, Config{}, pathRoutes()...)
	pieces := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`/ / / admin ADMIN a secret x . .. %2e %2f %5c %3b \ ; ? %61`)), 1, 8)
	for seed := range 5000 {
		target := "/" + strings.Join(pieces.Example(seed), "")
		if problem := checkPath(t, a, target); problem != "" {
			t.Errorf("%q: %s", target, problem)
		}
	}
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"/admin", "/x/..;/admin", `/\evil.test`, "//evil.test", "/a;%2f/secret?x"} {
		f.Add(seed)
	}
	a := newAuthorizer(f, Config{}, pathRoutes()...)
	f.Fuzz(func(t *testing.T, target string) {
		if problem := checkPath(t, a, target); problem != "" || verdict(t, a, "GET", target, target) == "internal_error" {
			t.Errorf("%q: %s", target, cmp.Or(problem, "a panic"))
		}
	})
}

func TestRoutesThatCannotBeToldApartAreRefused(t *testing.T) {
	for _, pair := range [][]Route{
		{public("a", "x.test", "/p"), public("b", "X.test.", "/P/")},
		{public("a", "x.test", "", "GET", "PUT"), public("b", "x.test", "", "HEAD")},
		{public("a", "x.test", ""), public("a", "y.test", "")},
	} {
		if _, err := Compile(pair); err == nil || !strings.Contains(err.Error(), `"a"`) {
			t.Errorf("%+v: got %v", pair, err)
		}
	}
}
