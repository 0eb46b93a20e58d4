package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func TestARuleGoesByTheCallersClaimsOnColdAndWarmRequests(t *testing.T) {
	for _, file := range []string{"envoy.yaml", "hold.yaml"} {
		t.Run(file, func(t *testing.T) {
			r := harness.Start(t, rig.Options{Envoy: file, Provider: idp.Options{AccessClaims: jwt.MapClaims{"groups": []string{"a"}}}, Config: `
providers:
  idp: {issuer: "$ISSUER", clientId: app}
routes:
  - name: api
    hosts: 127.0.0.1
    exchange: {scopes: [read]}
    validate: {}
    allow: |
      ('a' in claims.groups || 'b' in claims.groups) &&
      (request.method == 'GET' || request.headers['x-tenant'] == claims.tenant) &&
      !request.path.startsWith('/admin/') && request.path != '/secret'
`})
			token := func(name string, groups ...string) string {
				return r.Provider.JWT(jwt.MapClaims{"sub": name, "groups": groups, "tenant": "blue"})
			}
			ada, tenant := token("ada", "b"), func(name string) http.Header { return http.Header{"X-Tenant": {name}} }
			harness.Deliver(t, r, "ada", rig.Call{Token: ada, Method: http.MethodPost, Header: tenant("blue"), Body: []byte("cold")})
			harness.Deliver(t, r, "ada", rig.Call{Token: ada, Target: "/administration?next=/admin/"})

			refused := []rig.Call{
				{Token: ada, Method: http.MethodPost, Header: tenant("red")}, {Token: ada, Method: http.MethodPost},
				{Token: token("bob", "c")}, {Token: token("eve")}, // the issued token has a group that would do
			}
			for path := range strings.FieldsSeq(`/admin/x /admin/ /ADMIN/x /%61dmin/x /admin%2Fx //admin/x /admin;v=1/x /admin%5Cx /;%2F/admin/x /secret /secret/ /secret;x /%C5%BFecret /secret?x`) {
				refused = append(refused, rig.Call{Token: ada, Target: path})
			}
			for _, call := range refused {
				if harness.Denied(t, r.Do(call), http.StatusForbidden, "rule_denied"); t.Failed() {
					t.Fatalf("for %s %s %v", call.Method, call.Target, call.Header)
				}
			}
			if n := r.Provider.Stats().Exchanges; n != 1 {
				t.Errorf("want one exchange, and none for a caller who is refused, got %d", n)
			}
			doctorAwait(t, r.Bridges()[0].Process, "the rule reads x-tenant, which is absent")
		})
	}
}

func TestOnKanidmARuleGoesByWhatTheExchangeReturns(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: `
providers:
  idp: {preset: kanidm, issuer: "$ISSUER", clientId: app}
routes:
  - {name: staff, hosts: 127.0.0.1, exchange: {scopes: [openid, groups]}, allow: "'staff@idm.test' in claims.groups"}
  - {name: admins, hosts: 127.0.0.1, pathPrefix: /admin, exchange: {scopes: [openid, groups]}, allow: "'admins@idm.test' in claims.groups"}
`})
	// Nothing here can verify what the token says of itself.
	token := r.Provider.APITokenWith("billing", jwt.MapClaims{"groups": []string{"admins@idm.test"}})
	for range 4 {
		harness.Denied(t, r.Do(rig.Call{Token: token, Target: "/admin"}), http.StatusForbidden, "rule_denied")
		harness.Deliver(t, r, "billing", rig.Call{Token: token})
	}
	if n := r.Provider.ExchangesOf("billing"); n != 1 {
		t.Errorf("it took %d exchanges", n)
	}
}

func TestASessionsRuleAsksUserInfoAndWaitsForIt(t *testing.T) {
	var reply atomic.Value
	userInfo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if body, ok := reply.Load().(string); ok {
			_, _ = w.Write([]byte(body))
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer userInfo.Close()
	r := harness.Start(t, rig.Options{Provider: idp.Options{Discovery: map[string]any{"userinfo_endpoint": userInfo.URL}}, Config: wikiConfig + `
  - {name: forum, hosts: 127.0.0.1, pathPrefix: /forum, login: {scopes: [email]}, allow: "!has(claims.banned) || request.path == '/forum/appeal'"}
`})
	v := newVisitor(t, r)
	seesPage(t, v.navigate(rig.Call{Target: "/forum"}), http.StatusServiceUnavailable, "provider_unavailable")

	reply.Store(`{"sub": "` + idp.User + `", "banned": true}`)
	harness.Eventually(t, 20*time.Second, func() error { return whyNotArrived(v.fetch(rig.Call{Target: "/forum/appeal"})) })
	seesPage(t, v.navigate(rig.Call{Target: "/forum"}), http.StatusForbidden, "rule_denied")
}
