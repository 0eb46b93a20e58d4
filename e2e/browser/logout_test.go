package browser_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// Over plain HTTP a browser sends no fetch metadata, so the bridge has less to go on. And a sibling
// host is the same site, so its requests carry the cookie whatever SameSite says.
func TestAnotherSiteCannotLogAUserOut(t *testing.T) {
	for _, scheme := range []string{"https", "http"} {
		t.Run(scheme, func(t *testing.T) {
			w := startWiki(t, scheme, 0)
			tab := browser.Start(t, w.flags...)
			w.logIn(tab, "/")
			logout := w.origin + "/_bridge/logout"

			for _, host := range []string{"other.test", "blog.corp.test"} {
				visit := func() { tab.Open(origin(w.Rig, scheme, host)) }
				click := func(html string) int {
					visit()
					browser.Eval[string](tab, fmt.Sprintf("document.body.innerHTML = %q", fmt.Sprintf(html, logout)))
					return tab.Follow(chromedp.Click(chromedp.CSS("#go")))
				}
				click(`<a id="go" href="%s">Go</a>`)
				says(t, tab, "logout-confirm", "Log out?")
				click(`<a id="go" href="%s" rel="noreferrer">Go</a>`)
				says(t, tab, "logout-confirm", "Log out?")
				if status := click(`<form method="post" action="%s"><button id="go">Go</button></form>`); status != http.StatusForbidden {
					t.Errorf("a form on %s got %d, want 403", host, status)
				}
				says(t, tab, "logout-cross-site", "logout_cross_site")
				tab.Follow(chromedp.Click(chromedp.CSS("a"))) // the page's one button must not finish the job
				w.shows(tab, rig.Call{Target: "/"})

				visit()
				before := w.askedToConfirm()
				browser.Eval[bool](tab, fmt.Sprintf(`new Promise(done => Object.assign(new Image(), {onerror: () => done(true), src: %q}))`, logout))
				if w.askedToConfirm() != before+1 {
					t.Errorf("an image on %s did not get the page that asks", host)
				}

				tab.Open(w.origin + "/still-here")
				w.shows(tab, rig.Call{Target: "/still-here"})
			}
			w.providerSaw("/revoke", 0)

			// The user can still say yes.
			tab.Open(origin(w.Rig, scheme, "other.test"))
			tab.Follow(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location = %q", logout)))
			w.logOut(tab, "button")
			w.providerSaw("/revoke", 1)
			w.begin(tab, "/")

			// With no session left there is nothing to tell the provider, so the bridge's own page shows.
			if tab.Open(logout); scheme == "http" {
				tab.Follow(chromedp.Click(chromedp.CSS("button"))) // a typed address looks like a link with no referrer
			}
			says(t, tab, "logout-done", "Logged out")
		})
	}
}

// askedToConfirm counts the bridge's side, since a page cannot see what its image got.
func (w *wiki) askedToConfirm() (total float64) {
	for _, b := range w.Bridges() {
		n, err := b.Metric("authzbridge_decisions_total", `code="logout_confirm"`)
		harness.Must(w.t, err)
		total += n
	}
	return total
}
