package contract

import (
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func (g Gateway) crossOrigin(t *testing.T) {
	call := rig.Call{Header: http.Header{"Origin": {g.Origin(PageHost)}}}
	answers := []rig.Result{g.deny(t, call, http.StatusUnauthorized, "token_missing")}
	// With forward auth the application's own responses need the application's own headers.
	if call.Token = g.Rig.Provider.APIToken("page"); g.Mode != ForwardAuth {
		answers = append(answers, g.Do(call))
		harness.Intact(t, answers[1], call, "page")
	}
	for _, answer := range answers {
		wantHeader(t, answer.Header, "Access-Control-Allow-Origin", g.Origin(PageHost))
		wantHeader(t, answer.Header, "Access-Control-Allow-Credentials", "true")
		wantHeader(t, answer.Header, "Access-Control-Expose-Headers", "Authzbridge-Code, WWW-Authenticate, Retry-After")
		if !slices.Contains(answer.Header.Values("Vary"), "Origin") {
			t.Errorf("Vary is %q", answer.Header.Values("Vary"))
		}
	}

	for _, method := range []string{http.MethodGet, http.MethodPost} {
		call.Method, call.Target = method, "/public"
		wantHeader(t, g.Do(call).Header, "Access-Control-Allow-Origin")
	}
}

func (g Gateway) preflights(t *testing.T) {
	call := rig.Call{Method: http.MethodOptions, Token: "the-callers", Header: http.Header{
		"Origin": {g.Origin(PageHost)}, "Access-Control-Request-Method": {"PUT"}, "Access-Control-Request-Headers": {"authorization"},
		"Cookie": {"theme=dark"}, "X-User": {"root"},
	}}
	if g.Mode == ForwardAuth {
		echo := g.arrive(t, call)
		wantHeader(t, echo.Header, "Access-Control-Request-Method", "PUT")
		for _, name := range []string{"Authorization", "Cookie", "X-User"} {
			wantHeader(t, echo.Header, name)
		}
	} else {
		result := g.Do(call)
		if result.Status != http.StatusNoContent || result.Code != "preflight" {
			t.Errorf("want the bridge's 204, got %s", result)
		}
		wantHeader(t, result.Header, "Access-Control-Allow-Methods", "PUT")
		wantHeader(t, result.Header, "Access-Control-Allow-Headers", "authorization")
	}

	call.Header.Set("Origin", "https://elsewhere.example.com")
	wantHeader(t, g.deny(t, call, http.StatusForbidden, "origin_not_allowed").Header, "Access-Control-Allow-Origin")
}

func (g Gateway) metadata(t *testing.T) {
	challenge := g.deny(t, rig.Call{}, http.StatusUnauthorized, "token_missing").Header.Get("WWW-Authenticate")
	named, ok := strings.CutPrefix(strings.TrimSuffix(challenge, `"`), `Bearer resource_metadata="`+g.Origin(APIHost))
	if !ok {
		t.Fatalf("the challenge is %q", challenge)
	}
	for _, target := range []string{named, "/.well-known/oauth-protected-resource"} {
		var document struct {
			Resource string
			Servers  []string `json:"authorization_servers"`
		}
		result := g.Do(rig.Call{Target: target})
		if json.Unmarshal(result.Body, &document) != nil || result.Status != http.StatusOK ||
			strings.TrimSuffix(document.Resource, "/") != g.Origin(APIHost) || !slices.Equal(document.Servers, []string{g.Rig.Provider.Issuer()}) {
			t.Errorf("%s gave %s", target, result)
		}

		preflight := rig.Call{Method: http.MethodOptions, Target: target, Header: http.Header{
			"Origin": {"https://elsewhere.example.com"}, "Access-Control-Request-Method": {"GET"},
		}}
		if result := g.Do(preflight); result.Status/100 != 2 {
			t.Errorf("a preflight for %s gave %s", target, result)
		}
		preflight.Target += "/../../admin"
		if result := g.Do(preflight); result.Echo != nil {
			t.Errorf("a preflight for %s reached the application", preflight.Target)
		}
	}
}

func (g Gateway) login(t *testing.T) {
	origin, err := url.Parse(g.Origin(wikiHost))
	harness.Must(t, err)
	// A long address makes the login set several cookies at once.
	for name, target := range map[string]string{"short address": "/page?id=7", "long address": "/page?q=" + strings.Repeat("x", 6000)} {
		t.Run(name, func(t *testing.T) {
			jar, err := cookiejar.New(nil)
			harness.Must(t, err)
			script := rig.Call{Host: origin.Host, Target: target, Jar: jar, Header: http.Header{"Accept": {"text/html"}, "Sec-Fetch-Mode": {"cors"}}}
			g.deny(t, script, http.StatusUnauthorized, "login_required")
			script.Header = http.Header{"Accept": {"text/html"}, "X-Requested-With": {"XMLHttpRequest"}}
			g.deny(t, script, http.StatusUnauthorized, "login_required")

			visit := rig.Call{Host: origin.Host, Target: target, Jar: jar, Header: http.Header{"Accept": {"text/html"}}}
			result := g.Do(visit)
			if harness.Intact(t, result, visit, idp.User); result.Echo == nil {
				return
			}
			wantHeader(t, result.Echo.Header, "Cookie")

			jar.SetCookies(origin, []*http.Cookie{{Name: "theme", Value: "dark"}})
			wantHeader(t, g.arrive(t, script).Header, "Cookie", "theme=dark")

			g.latin1Cookie(t, jar.Cookies(origin))

			g.Do(rig.Call{Method: http.MethodPost, Host: origin.Host, Target: "/_bridge/logout", Jar: jar, NoFollow: true})
			g.deny(t, script, http.StatusUnauthorized, "login_required")
		})
	}
}

// latin1Cookie sends a byte that is not UTF-8 beside the session. The echo shows such a byte as U+FFFD.
func (g Gateway) latin1Cookie(t *testing.T, cookies []*http.Cookie) {
	pairs := []string{"name=Jos\xe9"}
	for _, cookie := range cookies {
		pairs = append(pairs, cookie.String())
	}
	want := "name=Jos\uFFFD"
	if g.ReplacesLatin1 || !g.holds(http.MethodGet) {
		want = "name=Jos!"
	}
	wantHeader(t, g.arrive(t, rig.Call{Host: wikiHost, Header: http.Header{"Cookie": {strings.Join(pairs, "; ")}}}).Header, "Cookie", want+"; theme=dark")
}
