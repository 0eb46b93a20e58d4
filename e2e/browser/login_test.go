package browser_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// bridgeCookies returns those that the browser holds, hidden from scripts or not.
func bridgeCookies(tab *browser.Tab) (held []*network.Cookie) {
	jar := browser.Run(tab, func(ctx context.Context, _ *chromedp.Target) (storage.GetCookiesResult, error) {
		return chromedp.Call(ctx, storage.GetCookies, storage.GetCookiesParams{})
	})
	for _, c := range jar.Cookies {
		if strings.Contains(c.Name, "authzbridge") {
			held = append(held, c)
		}
	}
	return held
}

func TestAUserLogsInOutlivesTheAccessTokenAndLogsOut(t *testing.T) {
	const lifetime = 4 * time.Second
	for scheme, prefix := range map[string]string{"https": "__Host-authzbridge-", "http": "authzbridge-"} {
		t.Run(scheme, func(t *testing.T) {
			w := startWiki(t, scheme, lifetime)
			tab := browser.Start(t, w.flags...)
			last := w.logIn(tab, "/a%2Fb/caf%C3%A9;v=1?q=x+y%26z&q=&next=//other.test/")

			held := bridgeCookies(tab)
			if len(held) != 1 {
				t.Fatalf("the browser holds %d of the bridge's cookies, want only the session's", len(held))
			}
			if c := held[0]; !strings.HasPrefix(c.Name, prefix) || c.Secure != (scheme == "https") || !c.HTTPOnly ||
				c.SameSite != network.CookieSameSiteLax || c.Domain != "wiki.corp.test" || c.Size >= 200 {
				t.Errorf("the session's cookie is %+v", c)
			}
			browser.Eval[string](tab, `document.cookie = "theme=dark; path=/"`)

			refreshed := func(tab *browser.Tab, call rig.Call) {
				t.Helper()
				echo := w.shows(tab, call)
				if echo.Header.Get("Authorization") == last.Header.Get("Authorization") {
					t.Error("the application got the expired token")
				}
				if n := browser.Eval[int](tab, `performance.getEntriesByType("navigation")[0].redirectCount`); n != 2 {
					t.Errorf("the request was redirected %d times, want to the slow path and back", n)
				}
				if cookie := echo.Header.Get("Cookie"); cookie != "theme=dark" {
					t.Errorf("the application got the cookies %q, want only its own", cookie)
				}
				last = echo
			}
			second := tab.NewTab()
			time.Sleep(lifetime)
			second.Open(w.origin + "/later")
			refreshed(second, rig.Call{Target: "/later"})

			draft := strings.Repeat("thé & 100% ", 1000)
			time.Sleep(lifetime)
			tab.Follow(chromedp.SetValue(chromedp.CSS("textarea"), draft), chromedp.Click(chromedp.CSS("#save")))
			refreshed(tab, rig.Call{Method: http.MethodPost, Target: "/save?draft=1", Body: []byte(url.Values{"text": {draft}}.Encode())})
			w.providerSaw("authorization_code", 1)

			w.logOut(tab, "#logout")
			w.providerSaw("id_token_hint", 1)
			w.providerSaw("/revoke", 1)
			w.providerSaw("/end_session", 1)
			if left := bridgeCookies(tab); len(left) != 0 || !strings.HasPrefix(location(tab), w.provider.Issuer) {
				t.Errorf("the logout ended at %s with %d cookies left", location(tab), len(left))
			}

			// A page that was left open cannot post, and offers the way back in.
			if status := second.Follow(chromedp.Click(chromedp.CSS("#save"))); status != http.StatusUnauthorized {
				t.Errorf("a form posted after the logout got %d, want 401", status)
			}
			says(t, second, "login-required", "login_required")
			second.Follow(chromedp.Click(chromedp.CSS("a")))
			finish(second)
			w.shows(second, rig.Call{Target: "/"})
			harness.NoDrops(t, w.Rig)
		})
	}
}

func TestTabsThatEachBeginALoginAllFinishOnTheirOwnURL(t *testing.T) {
	w := startWiki(t, "https", 0)
	first := browser.Start(t, w.flags...)
	tabs := []*browser.Tab{first, first.NewTab(), first.NewTab()}
	// The last is too long for one cookie.
	targets := []string{"/one?tab=1", "//two", "/three?q=" + strings.Repeat("x", 6000)}
	for i, tab := range tabs {
		w.begin(tab, targets[i])
	}
	for _, i := range []int{1, 0, 2} {
		finish(tabs[i])
		w.shows(tabs[i], rig.Call{Target: targets[i]})
	}
	w.providerSaw("authorization_code", 1) // the other tabs share the first one's session
	if held := bridgeCookies(first); len(held) != 1 {
		t.Errorf("the browser holds %d of the bridge's cookies, want only the session's", len(held))
	}
}

func TestABrowserThatRefusesCookiesEndsOnAnErrorPageAndDoesNotLoop(t *testing.T) {
	w := startWiki(t, "https", 0)
	profile := filepath.Join(w.Dir, "profile")
	harness.Must(t, os.MkdirAll(filepath.Join(profile, "Default"), 0o700))
	const blockCookies = `{"profile": {"default_content_setting_values": {"cookies": 2}}}`
	harness.Must(t, os.WriteFile(filepath.Join(profile, "Default", "Preferences"), []byte(blockCookies), 0o600))
	tab := browser.Start(t, append(w.flags, chromedp.UserDataDir(profile))...)

	w.begin(tab, "/page")
	if status := finish(tab); status != http.StatusBadRequest {
		t.Errorf("the login ended in %d, want 400", status)
	}
	says(t, tab, "no-cookies", "needs cookies")
	id := regexp.MustCompile(`login_state_invalid\s+Request id\s+(\S+)`).FindStringSubmatch(text(tab))
	if id == nil {
		t.Fatalf("the page lacks its code or request id: %s", text(tab))
	}
	harness.Eventually(t, 5*time.Second, func() error {
		if !strings.Contains(w.Logs(), id[1]) {
			return fmt.Errorf("request %s is in no log", id[1])
		}
		return nil
	})
	w.providerSaw("/auth", 1)
	w.providerSaw("authorization_code", 0)
	if hits := w.App.Hits(); hits != 0 {
		t.Errorf("%d requests reached the application", hits)
	}
}
