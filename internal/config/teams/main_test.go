package teams

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config"
)

const platform = `
providers:
  corp: {issuer: "https://id.test", clientId: bridge}
  realm: {preset: keycloak, issuer: "https://realm.test", clientId: bridge}
  bank: {issuer: "https://bank.test", clientId: bridge}
teams:
  shop: {hosts: ["*.shop.test", shop.test], providers: [corp, realm], audiences: [orders, "https://orders.test"]}
  pay: {hosts: [pay.shop.test], providers: [bank], audiences: [ledger]}
routesFrom: {directory: routes}
routes:
  - {name: everything, hosts: "*", public: true}
  - {name: staff, hosts: "*.staff.shop.test", login: {provider: corp}}
`

// world is a Set that is fed from a real directory.
type world struct {
	t   *testing.T
	dir string
	cfg *config.Config
	Set
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start takes the teams' files as paths and texts in turn.
func start(t *testing.T, files ...string) *world {
	w := &world{t: t, dir: t.TempDir()}
	must(t, os.Mkdir(w.path(""), 0o700))
	w.write(files...)
	w.configure(platform)
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.dir, "routes", name) }

func (w *world) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		must(w.t, os.MkdirAll(filepath.Dir(w.path(files[i])), 0o700))
		must(w.t, os.WriteFile(w.path(".new"), []byte(files[i+1]), 0o600))
		must(w.t, os.Rename(w.path(".new"), w.path(files[i])))
	}
}

// change writes files, and polls until they have held still.
func (w *world) change(files ...string) {
	w.table()
	w.write(files...)
	w.Poll()
	w.Poll()
}

func (w *world) configure(text string) {
	path := filepath.Join(w.dir, "bridge.yaml")
	must(w.t, os.WriteFile(path, []byte(text), 0o600))
	cfg, _, err := config.Load(path, w.cfg)
	must(w.t, err)
	w.cfg = cfg
	w.Configure(cfg.Routing)
}

func (w *world) table() *authz.Table {
	table, err := w.Build()
	must(w.t, err)
	return table
}

// decide takes a request such as "a.shop.test/x" or "POST a.shop.test/x", with no token.
func (w *world) decide(request string) authz.Decision {
	settings := w.cfg.Authz
	settings.Routes = w.table()
	tokens, err := cache.New(cache.Options{Keys: settings.Keys})
	must(w.t, err)
	defer tokens.Close(w.t.Context())
	a, err := authz.New(authz.Options{Cache: tokens, Sessions: noSessions{}}, settings)
	must(w.t, err)
	method, url, hasMethod := strings.Cut(request, " ")
	if !hasMethod {
		method, url = http.MethodGet, request
	}
	host, path, _ := strings.Cut(url, "/")
	return a.Decide(w.t.Context(), &authz.Request{Method: method, Host: host, Target: "/" + path}, 0)
}

type noSessions struct{ authz.Sessions }

// The answers to a request with no token.
const (
	open      = ""
	protected = "token_missing"
	closed    = "route_invalid"
	unknown   = "route_unknown"
)

func (w *world) want(answers map[string]string) {
	w.t.Helper()
	for request, code := range answers {
		if d := w.decide(request); d.Reply.Code != code || (d.Outcome == authz.Allow) != (code == open) {
			w.t.Errorf("%s: want %q, got %q from route %q\n%s", request, code, d.Reply.Code, d.Route, w.problems())
		}
	}
}

func (w *world) problems() string {
	w.table()
	var text strings.Builder
	for _, report := range w.Reports() {
		if report.Problem != nil {
			fmt.Fprintln(&text, report.Problem)
		}
	}
	return strings.ReplaceAll(text.String(), w.path("")+"/", "")
}

func (w *world) wantProblem(want string) {
	w.t.Helper()
	if got := w.problems(); !strings.Contains(got, want) || want == "" && got != "" {
		w.t.Errorf("want the problem %q, got %.500q", want, got)
	}
}

func routes(items ...string) string { return "routes:\n- {" + strings.Join(items, "}\n- {") + "}\n" }

const (
	exchanges = "exchange: {provider: corp, audience: orders}"
	home      = "name: home, hosts: a.shop.test, public: true"
	admin     = "name: admin, hosts: a.shop.test, pathPrefix: /admin, "
	ledger    = "name: home, hosts: pay.shop.test, exchange: {audience: ledger}"
)
