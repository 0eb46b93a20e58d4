package keycloak_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// trust has the realm take the assertions of another issuer, for its person who is called subject there.
func (r *realm) trust(t *testing.T, issuer, jwksURL, subject string) {
	r.admin(t, http.MethodPost, "/identity-provider/instances", fmt.Sprintf(`{"alias": "home", "providerId": "jwt-authorization-grant", "config": {
		"issuer": %q, "useJwksUrl": "true", "jwksUrl": %q, "jwtAuthorizationGrantEnabled": "true"}}`, issuer, jwksURL))
	r.admin(t, http.MethodPost, "/users/"+r.personID(t)+"/federated-identity/home", fmt.Sprintf(`{"userId": %q, "userName": %[1]q}`, subject))
	r.editBridge(t, `{"serviceAccountsEnabled": true,
		"attributes": {"oauth2.jwt.authorization.grant.enabled": "true", "oauth2.jwt.authorization.grant.idp": "home"}}`)
}

// asPartner is the realm as a line under providers.
func (r *realm) asPartner(t *testing.T) string {
	return fmt.Sprintf("  partner: {preset: keycloak, issuer: %q, clientId: bridge, clientSecret: %q}", r.issuer, r.clientNamed(t, "bridge").Secret)
}

func (k *keycloak) testChain(t *testing.T) {
	partner := k.newRealm(t, "https://wiki.example.com")
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, func(t *testing.T, home *realm) []string {
		home.admin(t, http.MethodPost, "/clients", fmt.Sprintf(`{"clientId": %q}`, partner.issuer))
		home.admin(t, http.MethodPost, "/clients/"+home.clientNamed(t, "bridge").ID+"/protocol-mappers/models", fmt.Sprintf(
			`{"name": "partner", "protocol": "openid-connect", "protocolMapper": "oidc-audience-mapper",
			"config": {"included.client.audience": %q, "access.token.claim": "true"}}`, partner.issuer))
		partner.trust(t, home.issuer, home.issuer+"/protocol/openid-connect/certs", home.personID(t))

		// The route is the manual's.
		route := regexp.MustCompile("(?s)routes:\n(.*?)```").FindStringSubmatch(read(t, "../../docs/chains.md"))[1]
		return withProviders(partner.asPartner(t)+"\ncache: {maxTTL: 6s}", strings.Replace(route, "https://id.partner.example/realms/partner", partner.issuer, 1)+`
  - {name: own, hosts: own.test, validate: {provider: corp, audience: bridge}, exchange: {provider: partner, grant: client-credentials}}
  - {name: wrong, hosts: wrong.test, exchange: [{provider: corp, audience: orders}, {provider: partner, grant: jwt-bearer}]}`)
	})
	call, there := rig.Call{Host: "stock.example.com", Token: g.personsTokens(t).AccessToken}, partner.personID(t)
	harness.Each(50, 50, func(int) { harness.Intact(t, g.Do(call), call, there) })

	// Keycloak would refuse an assertion that a refresh sent again.
	tokens := map[string]bool{}
	harness.Eventually(t, time.Minute, func() error {
		time.Sleep(200 * time.Millisecond)
		result := g.Do(call)
		if harness.Intact(t, result, call, there); t.Failed() {
			t.FailNow()
		}
		if tokens[result.Echo.Claim("jti")] = true; len(tokens) < 3 {
			return fmt.Errorf("only %d tokens so far", len(tokens))
		}
		return nil
	})
	harness.Doctor(t, call.Token, "--config", g.Bridges()[0].ConfigPath, "--route", "stock").WantHealthy(t)

	service := g.serviceToken(t)
	harness.Denied(t, g.Do(rig.Call{Host: call.Host, Token: service}), http.StatusUnauthorized, "token_rejected") // the partner has no such user
	harness.Denied(t, g.Do(rig.Call{Host: "wrong.test", Token: call.Token}), http.StatusBadGateway, "provider_misconfigured")
	if result := g.Do(rig.Call{Host: "own.test", Token: service}); result.Echo == nil || result.Echo.Claim("preferred_username") != "service-account-bridge" {
		t.Errorf("want the bridge's own token, got %s", result)
	}
}

// Keycloak redeems an ID-JAG and cannot issue one, so the fake provider does that.
func (k *keycloak) testIDJAG(t *testing.T) {
	const tokenType = "urn:ietf:params:oauth:token-type:"
	partner := k.newRealm(t, "https://wiki.example.com")
	r := harness.Cluster(t, rig.Options{Config: `
publicScheme: http
check: {budget: 5s, wait: 0s}
providers:
  idp: {issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
` + partner.asPartner(t) + `
routes:
  - name: wiki
    hosts: [127.0.0.1]
    login: {provider: idp}
    exchange:
      - {provider: idp, requestedTokenType: id-jag, audience: ["` + partner.issuer + `"]}
      - {provider: partner, grant: jwt-bearer}
`, EditEnvoy: patientEnvoy})
	partner.trust(t, r.Provider.Issuer(), r.Provider.Issuer()+"/public_key.jwk", idp.User)
	r.Provider.Set(func(o *idp.Options) {
		o.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
			form := req.PostForm
			if form.Get("requested_token_type") != tokenType+"id-jag" || form.Get("subject_token_type") != tokenType+"id_token" ||
				claims.Of(form.Get("subject_token")).Text("nonce") == "" {
				return false
			}
			fmt.Fprintf(w, `{"token_type": "N_A", "access_token": %q}`, r.Provider.TypedJWT("oauth-id-jag+jwt", jwt.MapClaims{
				"sub": idp.User, "aud": form.Get("audience"), "client_id": "bridge", "jti": rand.Text(),
				"iat": time.Now().Unix(), "exp": time.Now().Add(time.Minute).Unix(),
			}))
			return true
		}
	})
	jar, err := cookiejar.New(nil)
	harness.Must(t, err)
	harness.Intact(t, r.Do(rig.Call{Jar: jar, Header: http.Header{"Sec-Fetch-Mode": {"navigate"}}}), rig.Call{}, partner.personID(t))
}
