package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// prefixConfig serves nothing at "/".
const prefixConfig = `
publicScheme: http
providers:
  idp: {preset: kanidm, issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
routes:
  - {name: wiki, hosts: 127.0.0.1, pathPrefix: /wiki, login: {scopes: [read]}, exchange: {scopes: [write]}}
  - {name: app, hosts: 127.0.0.1, pathPrefix: /app, public: true}
`

func TestEveryPageHasAWayOnThatLeadsToTheRoute(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: prefixConfig})
	for target, label := range map[string]string{
		"/_bridge/callback?state=old&code=x": "Start again",
		"/_bridge/logout":                    "Log in again",
		"/_bridge/exchange?t=damaged":        "Go to the start page",
		"/_bridge/nothing":                   "Go to the start page",
		"/_bridge/login?next=//other.test":   "Go to the start page",
		"/":                                  "Go to the start page",
	} {
		v := newVisitor(t, r)
		harness.Intact(t, v.followLink(v.navigate(rig.Call{Target: target}), label), rig.Call{Target: "/wiki"}, idp.User)
	}
}

func TestASinglePageApplicationStartsALoginAndAsksWhoItIs(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: prefixConfig})
	v := newVisitor(t, r)
	whoAmI := rig.Call{Target: "/_bridge/session"}
	login := func(next string) rig.Call { return rig.Call{Target: "/_bridge/login?next=" + url.QueryEscape(next)} }

	harness.Denied(t, v.fetch(whoAmI), http.StatusUnauthorized, "login_required")
	for _, next := range []string{"https://other.test/", "//other.test", "app", "/_bridge/logout", "/app/../_bridge/logout", "/\t/other.test", "/a\r\nX: 1"} {
		harness.Denied(t, v.fetch(login(next)), http.StatusBadRequest, "login_next_invalid")
	}
	for range 2 {
		if result := v.navigate(login("/app/orders?page=2")); result.Echo == nil || result.Echo.Target != "/app/orders?page=2" {
			t.Fatalf("the login ended in %s", result)
		}
	}
	providerSaw(t, r, 1, 0)

	backslash := login(`/\other.test`)
	backslash.NoFollow = true
	if to := v.navigate(backslash).Header.Get("Location"); strings.Contains(to, `\`) {
		t.Errorf("a browser would read %s as another origin", to)
	}
	who := v.fetch(whoAmI)
	if claims.Parse(who.Body).Text("sub") != idp.User || strings.Contains(string(who.Body), "eyJ") || who.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("got %v %s", who.Header, who)
	}
}

func TestAskingForALoginLeavesASessionThatAnotherRoutesExchangeRejects(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig})
	v := loggedIn(t, r)
	r.Provider.Set(func(o *idp.Options) {
		o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			idp.Refuse(w, http.StatusBadRequest, "invalid_grant")
			return true
		}
	})
	time.Sleep(untilTokenIsNotNew)

	if result := v.fetch(rig.Call{Target: "/_bridge/login?next=/assets"}); result.Echo == nil {
		t.Errorf("the login ended in %s", result)
	}
	v.arrives(rig.Call{}, v.fetch)
}

func TestALoginCopesWithWhatRealClientsSend(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: prefixConfig})

	// A service worker passes a navigation on like this.
	start := r.Do(rig.Call{Target: "/wiki", Host: "127.0.0.1:80", NoFollow: true, Header: http.Header{
		"Sec-Fetch-Mode": {"same-origin"}, "Upgrade-Insecure-Requests": {"1"}, "Accept": {"text/html"},
	}})
	if to := start.Header.Get("Location"); !strings.Contains(to, "redirect_uri="+url.QueryEscape("http://127.0.0.1/_bridge/callback")) {
		t.Errorf("want a login whose callback has no port, got %q in %s", to, start)
	}

	v := newVisitor(t, r)
	v.arrives(rig.Call{Target: "/wiki"}, v.navigate)
	call := rig.Call{Target: "/wiki", Header: v.cookies()}
	call.Header.Set("Authorization", `Player Client="a", Device="b"`)
	harness.Intact(t, r.Do(call), call, idp.User)
}
