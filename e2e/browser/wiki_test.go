package browser_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

const wikiConfig = `
providers:
  people: {issuer: %q, clientId: app, clientSecret: %q}
routes:
  - {name: wiki, hosts: [wiki.corp.test], login: {provider: people, scopes: [profile, offline_access]}}
  - {name: others, hosts: [blog.corp.test, other.test], public: true}
`

// wiki is an application behind a login at a real provider, which is on another site.
type wiki struct {
	*rig.Rig
	t        *testing.T
	origin   string
	provider *idp.Zitadel
	flags    []chromedp.ExecAllocatorOption
}

// startWiki serves scheme, with access tokens that last for lifetime, or else five minutes.
func startWiki(t *testing.T, scheme string, lifetime time.Duration) *wiki {
	t.Helper()
	w := &wiki{t: t}
	prepare := func(r *rig.Rig) (err error) {
		w.origin = origin(r, scheme, "wiki.corp.test")
		if w.provider, err = idp.NewZitadel(lifetime, w.origin+"/_bridge/callback"); err != nil {
			return err
		}
		r.OnClose(w.provider.Stop)
		if r.Config = fmt.Sprintf(wikiConfig, w.provider.Issuer, idp.ClientSecret); scheme == "http" {
			r.Config += "publicScheme: http\n"
		}
		r.App.Override(serveWiki)
		return nil
	}
	var edits []string
	if scheme == "https" {
		cert := pki.NewCA(t).Issue(t, "gateway")
		pin := sha256.Sum256(cert.Leaf.RawSubjectPublicKeyInfo)
		w.flags = append(w.flags, chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(pin[:])))
		edits = append(edits, "    - filters:\n", fmt.Sprintf(`    - transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
          common_tls_context:
            alpn_protocols: [h2]
            tls_certificates: [{certificate_chain: {filename: %q}, private_key: {filename: %q}}]
      filters:
`, cert.CertFile, cert.KeyFile))
	}
	w.Rig = startGateway(t, "envoy.yaml", edits, prepare)
	return w
}

// serveWiki answers with a page that holds the request as it arrived.
func serveWiki(w http.ResponseWriter, r *http.Request) bool {
	body, _ := io.ReadAll(r.Body) // a short one fails on its digest
	echo, _ := json.Marshal(rig.Echo{Method: r.Method, Target: r.RequestURI, Header: r.Header, BodyLength: int64(len(body)), BodySHA256: rig.Digest(body)})
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintf(w, pageHead+`<script id="echo" type="application/json">%s</script>
<form method="post" action="/save?draft=1"><textarea name="text"></textarea><button id="save">Save</button></form>
<a id="logout" href="/_bridge/logout">Log out</a>`, echo)
	return true
}

// begin opens target, which must lead to the provider's form.
func (w *wiki) begin(tab *browser.Tab, target string) {
	w.t.Helper()
	tab.Open(w.origin + target)
	if at := location(tab); !strings.HasPrefix(at, w.provider.Issuer+"/login") {
		w.t.Fatalf("want the provider's form, got %s: %s", at, text(tab))
	}
}

// finish fills in the provider's form, and returns the status of the page that this ends on.
func finish(tab *browser.Tab) int {
	return tab.Follow(
		chromedp.SetValue(chromedp.CSS("#username"), idp.ZitadelUser),
		chromedp.SetValue(chromedp.CSS("#password"), idp.ZitadelPassword),
		chromedp.Click(chromedp.CSS("button")),
	)
}

func (w *wiki) logIn(tab *browser.Tab, target string) *rig.Echo {
	w.t.Helper()
	w.begin(tab, target)
	finish(tab)
	return w.shows(tab, rig.Call{Target: target})
}

// logOut clicks on selector, and waits for the provider's page, which the bridge's own posts to.
func (w *wiki) logOut(tab *browser.Tab, selector string) {
	w.t.Helper()
	browser.Run(tab, chromedp.Click(chromedp.CSS(selector)))
	harness.Eventually(w.t, time.Minute, func() error {
		// A page that is being replaced answers with an error.
		at, err := chromedp.Run(tab.Context(), chromedp.Evaluate[string](`document.readyState == "complete" ? location.href : ""`))
		if err == nil && !strings.HasPrefix(at, w.provider.Issuer) {
			err = fmt.Errorf("the logout is at %q", at)
		}
		return err
	})
}

// shows checks that the tab's page is the application's answer to call, made as the user.
func (w *wiki) shows(tab *browser.Tab, call rig.Call) *rig.Echo {
	w.t.Helper()
	echo := browser.Eval[*rig.Echo](tab, `JSON.parse(document.getElementById("echo")?.textContent ?? "null")`)
	if at := location(tab); echo == nil || at != w.origin+call.Target {
		w.t.Fatalf("want the application at %.200s, got %.200s: %s", call.Target, at, text(tab))
	}
	harness.Intact(w.t, rig.Result{Echo: echo}, call, "id1")
	return echo
}

func (w *wiki) providerSaw(what string, want int) {
	w.t.Helper()
	if got := w.provider.Calls(what); got != want {
		w.t.Errorf("the provider saw %s %d times, want %d", what, got, want)
	}
}

func location(tab *browser.Tab) string { return browser.Run(tab, chromedp.Location()) }

func text(tab *browser.Tab) string { return browser.Eval[string](tab, "document.body.innerText") }

// says checks one of the bridge's own pages, and photographs it for go test -artifacts.
func says(t *testing.T, tab *browser.Tab, name, want string) {
	t.Helper()
	if got := text(tab); !strings.Contains(got, want) {
		t.Fatalf("want a page that says %q, got: %s", want, got)
	}
	harness.Must(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+".png"), browser.Run(tab, chromedp.CaptureScreenshot()), 0o600))
}
