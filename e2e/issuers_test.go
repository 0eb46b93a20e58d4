package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// withSecondProvider starts another fake, whose issuer the configuration has as $SECOND.
func withSecondProvider(t *testing.T, opts rig.Options, second idp.Options) (r *rig.Rig, fake *idp.Fake) {
	opts.Prepare = func(r *rig.Rig) error {
		address, err := r.Address()
		if err != nil {
			return err
		}
		if fake, err = idp.NewFake(address, second); err == nil {
			r.OnClose(fake.Stop)
			r.Config = strings.ReplaceAll(r.Config, "$SECOND", fake.Issuer())
		}
		return err
	}
	return harness.Start(t, opts), fake
}

func TestATokensIssuerChoosesAmongTheRoutesOfOnePrefix(t *testing.T) {
	r, partner := withSecondProvider(t, rig.Options{Config: `
providers:
  corp: {issuer: "$ISSUER", clientId: app}
  partner: {issuer: "$SECOND", clientId: app}
routes:
  - {name: corp, hosts: 127.0.0.1, validate: {}, exchange: {provider: corp, scopes: [write]}, resourceMetadata: {}}
  - name: partner
    hosts: 127.0.0.1
    validate: {issuer: ["$SECOND", partner.test], audience: api}
    exchange: {provider: partner, scopes: [read]}
    resourceMetadata: {}
    cors: {allowOrigins: https://partner.test}
`}, idp.Options{})
	for token, scope := range map[string]string{
		r.Provider.JWT(jwt.MapClaims{"sub": "ada"}):                                   "write",
		partner.JWT(jwt.MapClaims{"sub": "ada", "aud": "api"}):                        "read",
		partner.JWT(jwt.MapClaims{"sub": "ada", "aud": "api", "iss": "partner.test"}): "read",
	} {
		if result := harness.Deliver(t, r, "ada", rig.Call{Token: token}); result.Echo != nil && result.Echo.Claim("scope") != scope {
			t.Errorf("want the scope %s, got %s", scope, result.Echo.Claim("scope"))
		}
	}

	for _, token := range []string{
		partner.JWT(jwt.MapClaims{"sub": "eve", "aud": "api", "iss": r.Provider.Issuer()}),
		r.Provider.JWT(jwt.MapClaims{"sub": "eve", "aud": "api", "iss": partner.Issuer()}),
		partner.JWT(jwt.MapClaims{"sub": "eve", "aud": "api", "iss": partner.Issuer() + "/other"}),
		partner.JWT(jwt.MapClaims{"sub": "eve"}),
		r.Provider.APIToken("eve"), "opaque",
	} {
		result := r.Do(rig.Call{Token: token})
		if harness.Denied(t, result, http.StatusUnauthorized, "token_rejected"); !strings.Contains(result.Header.Get("WWW-Authenticate"), "resource_metadata=") {
			t.Errorf("the challenge is %q", result.Header.Get("WWW-Authenticate"))
		}
	}
	if corp, other := r.Provider.Stats().Requests, partner.Stats().Requests; corp != 1 || other != 2 {
		t.Errorf("the providers were sent %d and %d tokens, want only their own good ones", corp, other)
	}

	var document struct {
		Servers []string `json:"authorization_servers"`
	}
	harness.Must(t, json.Unmarshal(r.Do(rig.Call{Target: "/.well-known/oauth-protected-resource"}).Body, &document))
	if !slices.Equal(document.Servers, []string{r.Provider.Issuer(), partner.Issuer()}) {
		t.Errorf("the document names %v", document.Servers)
	}
	preflight := r.Do(rig.Call{Method: http.MethodOptions, Header: http.Header{"Origin": {"https://partner.test"}, "Access-Control-Request-Method": {"PUT"}}})
	if preflight.Status != http.StatusNoContent {
		t.Errorf("the second route's preflight got %s", preflight)
	}
	step := harness.Doctor(t, partner.JWT(jwt.MapClaims{"sub": "doc", "aud": "api"}), "--config", r.Bridges()[0].ConfigPath, "--url", r.URL())
	step.WantHealthy(t)
}

func TestARouteThatOnlyValidatesPassesTheTokenOnlyIfTold(t *testing.T) {
	for _, file := range []string{"envoy.yaml", "hold.yaml"} {
		t.Run(file, func(t *testing.T) {
			// As with a cluster's service accounts, the issuer has no token endpoint, and is no provider.
			r, issuer := withSecondProvider(t, rig.Options{Envoy: file, Config: `
routes:
  - {name: api, hosts: 127.0.0.1, validate: &v {issuer: "$SECOND", audience: api}, claimHeaders: {X-User: sub}}
  - {name: kept, hosts: 127.0.0.1, pathPrefix: /kept, validate: *v, keepAuthorization: true}
  - {name: key, hosts: 127.0.0.1, pathPrefix: /key, validate: *v, keepAuthorization: true, credentialHeader: X-Key}
`}, idp.Options{Discovery: map[string]any{"token_endpoint": ""}})
			token := issuer.JWT(jwt.MapClaims{"sub": "ada", "aud": "api"})
			forged := http.Header{"X-User": {"root"}, "X-Key": {token}}
			hasHeaders(t, r.Do(rig.Call{Token: token, Header: forged}), map[string]string{"X-User": "ada", "Authorization": "", "X-Key": ""})
			hasHeaders(t, r.Do(rig.Call{Token: token, Header: forged, Target: "/kept"}), map[string]string{"X-User": "", "Authorization": "Bearer " + token, "X-Key": ""})
			hasHeaders(t, r.Do(rig.Call{Header: forged, Target: "/key"}), map[string]string{"X-User": "", "X-Key": token})

			harness.Denied(t, r.Do(rig.Call{Target: "/kept"}), http.StatusUnauthorized, "token_missing")
			for _, bad := range []string{issuer.JWT(jwt.MapClaims{"sub": "ada", "aud": "other"}), r.Provider.JWT(jwt.MapClaims{"sub": "ada", "aud": "api", "iss": issuer.Issuer()})} {
				harness.Denied(t, r.Do(rig.Call{Token: bad, Target: "/kept"}), http.StatusUnauthorized, "token_rejected")
			}
			harness.Doctor(t, token, "--config", r.Bridges()[0].ConfigPath, "--url", r.URL()).WantHealthy(t)
		})
	}
}
