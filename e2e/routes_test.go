package e2e

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const routesConfig = `
publicScheme: http
providers:
  idp: {issuer: "$ISSUER", clientId: app}
routes:
  - {name: read, hosts: 127.0.0.1, methods: GET, public: true}
  - {name: write, hosts: 127.0.0.1, exchange: {scopes: read}}
  - name: staff
    hosts: 127.0.0.1
    pathPrefix: /staff
    exchange: {scopes: read}
    validate: {audience: gateway, leeway: 0s, requiredClaims: {groups: staff}}
    claimHeaders: {X-User: sub, X-Name: name, X-Groups: groups, X-Absent: absent}
  - name: keyed
    hosts: 127.0.0.1
    pathPrefix: /keyed
    exchange: {scopes: read}
    credentialHeader: X-Api-Key
    tokenHeader: X-App-Token
  - {name: mcp, hosts: 127.0.0.1, pathPrefix: /mcp, exchange: {scopes: read}, resourceMetadata: {scopes: [read]}}
`

func TestARouteCanMatchOnMethod(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: routesConfig})

	if result := r.Do(rig.Call{}); result.Echo == nil {
		t.Errorf("GET is public, but got %s", result)
	}
	harness.Denied(t, r.Do(rig.Call{Method: http.MethodDelete}), http.StatusUnauthorized, "token_missing")
	harness.Deliver(t, r, "writer", rig.Call{Method: http.MethodDelete})
}

func TestLocalValidationComesBeforeAnyExchangeAndAnyCacheHit(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: routesConfig})
	staff := func(payload jwt.MapClaims) rig.Result {
		return r.Do(rig.Call{Target: "/staff", Token: r.Provider.JWT(payload)})
	}

	for _, payload := range []jwt.MapClaims{
		{"aud": "elsewhere"}, {"aud": "gateway", "iss": "https://elsewhere.test"}, {"aud": "gateway", "exp": time.Now().Unix() - 5},
	} {
		payload["sub"], payload["groups"] = "someone", "staff"
		harness.Denied(t, staff(payload), http.StatusUnauthorized, "token_rejected")
	}
	harness.Denied(t, r.Do(rig.Call{Target: "/staff", Token: r.Provider.APIToken("hs256")}), http.StatusUnauthorized, "token_rejected")
	if requests := r.Provider.Stats().Requests; requests != 0 {
		t.Errorf("invalid tokens cost %d requests", requests)
	}

	// Both routes ask for the same exchange, so this warms the token for the strict one too.
	guest := r.Provider.JWT(jwt.MapClaims{"sub": "guest", "aud": "gateway", "groups": []string{"guests"}})
	harness.Deliver(t, r, "guest", rig.Call{Method: http.MethodDelete, Token: guest})
	harness.Denied(t, r.Do(rig.Call{Target: "/staff", Token: guest}), http.StatusForbidden, "claim_missing")
}

func TestOutputHeadersHoldOnlyWhatTheBridgePutsThere(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: routesConfig})
	spoofed := func() http.Header {
		return http.Header{"X-User": {"root", "admin"}, "X_User": {"root"}, "X-App_Token": {"forged"}, "X-Absent": {"root"}, "X-App-Token": {"forged"}}
	}
	expect := func(result rig.Result, want map[string]string) {
		t.Helper()
		if result.Echo == nil {
			t.Fatal(result)
		}
		for _, name := range []string{"X-User", "X_user", "X-App_token", "X-Name", "X-Groups", "X-Absent", "X-Api-Key", "X-Admin"} {
			if got := result.Echo.Header.Values(name); len(got) > 1 || result.Echo.Header.Get(name) != want[name] {
				t.Errorf("want %s: %q, got %q", name, want[name], got)
			}
		}
	}

	token := r.Provider.JWT(jwt.MapClaims{"sub": "u1", "aud": "gateway", "name": "Zoë\r\nX-Admin: 1", "groups": []string{"staff", "a,b"}})
	expect(harness.Deliver(t, r, "u1", rig.Call{Target: "/staff", Token: token, Header: spoofed()}),
		map[string]string{"X-User": "u1", "X-Name": "Zo%C3%AB%0D%0AX-Admin: 1", "X-Groups": "staff,a%2Cb"})
	expect(r.Do(rig.Call{Target: "/public", Header: spoofed()}), nil)

	header := spoofed()
	header.Set("X-Api-Key", r.Provider.APIToken("keyed"))
	keyed := r.Do(rig.Call{Target: "/keyed", Header: header, Token: "stray"})
	expect(keyed, nil)
	if h := keyed.Echo.Header; claims.Of(h.Get("X-App-Token")).Text("sub") != "keyed" || h.Get("Authorization") != "" {
		t.Errorf("want the token in X-App-Token alone, got %v", h)
	}
}

func TestAClientFindsItsProviderFromThe401(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: routesConfig})

	challenge := r.Do(rig.Call{Target: "/mcp", Token: "bad"}).Header.Get("WWW-Authenticate")
	link := regexp.MustCompile(`^Bearer error="invalid_token", resource_metadata="(.+)"$`).FindStringSubmatch(challenge)
	if link == nil {
		t.Fatalf("no resource_metadata in %q", challenge)
	}
	for _, address := range []string{link[1], "/.well-known/oauth-protected-resource/mcp"} {
		result := r.Do(rig.Call{Target: address})
		var document struct {
			Resource string
			Servers  []string `json:"authorization_servers"`
		}
		if err := json.Unmarshal(result.Body, &document); err != nil || result.Status != http.StatusOK ||
			document.Resource != r.URL()+"/mcp" || !slices.Equal(document.Servers, []string{r.Provider.Issuer()}) {
			t.Errorf("%s gave %s", address, result)
		}
	}
}
