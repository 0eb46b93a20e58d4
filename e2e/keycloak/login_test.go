package keycloak_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func (k *keycloak) testLogin(t *testing.T) {
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, nil)
	person, tab := g.personID(t), browser.Start(t)
	logIn := func(target string) int {
		t.Helper()
		if tab.Open(g.wiki + target); !strings.HasPrefix(browser.Run(tab, chromedp.Location()), g.issuer) {
			t.Fatalf("want Keycloak's form, got %s", browser.Run(tab, chromedp.Location()))
		}
		return tab.Follow(
			chromedp.SetValue(chromedp.CSS("#username"), username), chromedp.SetValue(chromedp.CSS("#password"), password),
			chromedp.Click(chromedp.CSS("#kc-login")),
		)
	}
	logOut := func() {
		t.Helper()
		browser.Eval[string](tab, `location = "/_bridge/logout"`)
		arrivesAt(t, tab, g.wiki+"/goodbye")
		if sessions := g.list(t, "/users/"+person+"/sessions"); len(sessions) != 0 {
			t.Errorf("Keycloak still has %d sessions", len(sessions))
		}
	}

	// The role that the route requires is only in the access token.
	logIn("/pages/a%20b?x=1")
	echo := browser.Eval[*rig.Echo](tab, `JSON.parse(document.querySelector("pre").textContent)`)
	harness.Intact(t, rig.Result{Echo: echo}, rig.Call{Target: "/pages/a%20b?x=1"}, person)
	if got := echo.Header.Get("X-Email"); got != email {
		t.Errorf("X-Email is %q", got)
	}
	if who := browser.Eval[string](tab, `fetch("/_bridge/session").then(r => r.text())`); !strings.Contains(who, email) || strings.Contains(who, "eyJ") {
		t.Errorf("the session is described as %s", who)
	}
	logOut()

	logIn("/_bridge/login?next=%2Fapp%23%2Forders")
	arrivesAt(t, tab, g.wiki+"/app#/orders")
	logOut()

	g.admin(t, http.MethodDelete, "/roles/staff", "")
	if status, text := logIn("/"), browser.Eval[string](tab, "document.body.innerText"); status != http.StatusForbidden || !strings.Contains(text, "claim_missing") {
		t.Errorf("without the role, got %d %s", status, text)
	}
	logOut()
}

func arrivesAt(t *testing.T, tab *browser.Tab, address string) {
	t.Helper()
	harness.Eventually(t, time.Minute, func() error {
		// A page that is being replaced answers with an error.
		at, err := chromedp.Run(tab.Context(), chromedp.Evaluate[string](`document.readyState == "complete" ? location.href : ""`))
		if err == nil && at != address {
			err = fmt.Errorf("want %s, but the browser is at %q", address, at)
		}
		return err
	})
}

// The realm takes each refresh token once, so one that was sent twice would end the session.
func (k *keycloak) testRefresh(t *testing.T) {
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, func(t *testing.T, r *realm) []string {
		r.admin(t, http.MethodPut, "", `{"accessTokenLifespan": 6}`)
		r.editBridge(t, `{"attributes": {"backchannel.logout.url": ""}}`) // so that only a refresh finds out
		return nil
	})
	visit := g.logIn(t)
	person := g.personID(t)
	var mu sync.Mutex
	accessTokens := map[string]bool{}
	harness.Eventually(t, time.Minute, func() error {
		time.Sleep(200 * time.Millisecond)
		harness.Each(9, 9, func(int) {
			result := visit("/")
			if harness.Intact(t, result, rig.Call{}, person); result.Echo != nil {
				mu.Lock()
				defer mu.Unlock()
				accessTokens[result.Echo.Claim("jti")] = true
			}
		})
		if len(accessTokens) < 4 && !t.Failed() {
			return fmt.Errorf("only %d access tokens so far", len(accessTokens))
		}
		return nil
	})

	g.admin(t, http.MethodPost, "/users/"+person+"/logout", "")
	harness.Eventually(t, 30*time.Second, func() error {
		if result := visit("/"); result.Code != "login_required" {
			return fmt.Errorf("a session that Keycloak has ended got %s", result)
		}
		return nil
	})
}
