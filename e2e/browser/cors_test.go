package browser_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const corsConfig = `
publicScheme: http
providers:
  idp: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app}
routes:
  - {name: pages, hosts: [www.shop.test, other.test], public: true}
  - name: api
    hosts: [api.shop.test]
    exchange: {provider: idp, scopes: [read]}
    cors: {allowOrigins: [%[1]q], allowCredentials: true}
  - name: cookieless
    hosts: [api.shop.test]
    pathPrefix: /cookieless
    exchange: {provider: idp, scopes: [read]}
    cors: {allowOrigins: [%[1]q]}
`

// fetched is what a page's script could see of a response.
type fetched struct {
	Error                 string
	Status                int
	Redirected            bool
	Code, Challenge, Body string
}

// fetch has the tab's page make call to the API, with this credentials mode.
func fetch(tab *browser.Tab, r *rig.Rig, call rig.Call, credentials string) fetched {
	args, _ := json.Marshal([]string{origin(r, "http", "api.shop.test") + call.Target, call.Method, call.Token, string(call.Body), credentials})
	return browser.Eval[fetched](tab, `(async ([url, method, token, body, credentials]) => {
		const headers = token ? {Authorization: "Bearer " + token, "Content-Type": "application/json"} : {};
		try {
			const r = await fetch(url, {method, headers, body: body || null, credentials});
			return {Status: r.status, Redirected: r.redirected, Body: await r.text(),
				Code: r.headers.get("Authzbridge-Code"), Challenge: r.headers.get("WWW-Authenticate")};
		} catch (e) {
			return {Error: e.message};
		}
	})(`+string(args)+`)`)
}

func TestAPageOnAnotherOriginCallsARouteWithCORS(t *testing.T) {
	for _, mode := range []struct {
		name, envoy string
		redirects   bool
	}{{"redirect", "envoy.yaml", true}, {"hold", "hold.yaml", false}} {
		t.Run(mode.name, func(t *testing.T) {
			var preflights, calls atomic.Int64
			r := startGateway(t, mode.envoy, nil, func(r *rig.Rig) error {
				r.Config = fmt.Sprintf(corsConfig, origin(r, "http", "www.shop.test"))
				r.App.Override(func(w http.ResponseWriter, req *http.Request) bool {
					switch {
					case !strings.HasPrefix(req.Host, "api."):
						fmt.Fprint(w, pageHead)
						return true
					case req.Method == http.MethodOptions:
						preflights.Add(1)
					}
					calls.Add(1)
					return false
				})
				return nil
			})
			tab := browser.Start(t)
			tab.Open(origin(r, "http", "www.shop.test"))
			browser.Eval[string](tab, `document.cookie = "basket=tea; domain=shop.test"`)

			cold := func(account string, call rig.Call, credentials, cookie string) {
				call.Token = r.Provider.APIToken(account)
				got, echo := fetch(tab, r, call, credentials), new(rig.Echo)
				if json.Unmarshal([]byte(got.Body), echo) != nil || got.Status != http.StatusOK || got.Redirected != mode.redirects {
					t.Fatalf("%s: want 200 with redirected %t, got %+v", account, mode.redirects, got)
				}
				harness.Intact(t, rig.Result{Echo: echo}, call, account)
				if sent, exchanges := echo.Header.Get("Cookie"), r.Provider.ExchangesOf(account); sent != cookie || exchanges != 1 {
					t.Errorf("%s: arrived with cookie %q after %d exchanges, want %q after 1", account, sent, exchanges, cookie)
				}
			}
			order := []byte(`{"item":"` + strings.Repeat("té", 5000) + `"}`)
			cold("reader", rig.Call{Method: http.MethodGet, Target: "/orders?q=a%2Fb"}, "same-origin", "")
			cold("writer", rig.Call{Method: http.MethodPut, Target: "/cookieless/1", Body: order}, "same-origin", "")
			cold("shopper", rig.Call{Method: http.MethodPost, Target: "/orders", Body: order}, "include", "basket=tea")

			for token, code := range map[string]string{"": "token_missing", "nonsense": "token_rejected"} {
				got := fetch(tab, r, rig.Call{Method: http.MethodGet, Target: "/orders", Token: token}, "include")
				if got.Status != http.StatusUnauthorized || got.Code != code || !strings.HasPrefix(got.Challenge, "Bearer") || !strings.Contains(got.Body, code) {
					t.Errorf("want a readable 401 %s, got %+v", code, got)
				}
			}

			blocked := func(why, target, credentials string) {
				got := fetch(tab, r, rig.Call{Method: http.MethodPost, Target: target, Token: r.Provider.APIToken(why), Body: order}, credentials)
				if got.Error == "" || r.Provider.ExchangesOf(why) != 0 {
					t.Errorf("%s: want the browser to stop at the preflight, got %+v", why, got)
				}
			}
			blocked("credentials not allowed", "/cookieless/2", "include")
			tab.Open(origin(r, "http", "other.test"))
			blocked("origin not allowed", "/orders", "same-origin")

			if preflights.Load() != 0 || calls.Load() != 3 {
				t.Errorf("the application saw %d requests, %d of them preflights; want 3 and 0", calls.Load(), preflights.Load())
			}
			harness.NoDrops(t, r)
		})
	}
}
