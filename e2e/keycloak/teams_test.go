package keycloak_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const shopsRoutes = `
routes:
  - name: staff
    hosts: [shop.test]
    validate: {provider: corp, audience: [bridge]}
    allow: "'admin' in claims.realm_access.roles || 'staff' in claims.realm_access.roles"
    exchange: {provider: corp, audience: [orders]}
  - name: partners
    hosts: [shop.test]
    validate: {provider: partner, audience: [bridge]}
    allow: "request.method == 'GET'"
    claimHeaders: {X-User: preferred_username}
`

func (k *keycloak) testTeams(t *testing.T) {
	partner, stranger := k.newRealm(t, "https://wiki.example.com"), k.newRealm(t, "https://wiki.example.com")
	g := k.startGateway(t, rig.Options{}, func(*testing.T, *realm) []string {
		return withProviders(fmt.Sprintf(`  partner: {issuer: %q, keysOnly: true}
teams: {shop: {hosts: [shop.test], providers: [corp, partner], audiences: [orders]}}
routesFrom: {directory: .}
log: {audit: true}`, partner.issuer), "")
	})
	harness.Must(t, g.WriteFile("shop/routes.yaml", shopsRoutes))
	person := rig.Call{Host: "shop.test", Token: g.personsTokens(t).AccessToken}
	service := rig.Call{Host: "shop.test", Token: partner.serviceToken(t)}
	harness.Eventually(t, 30*time.Second, func() error {
		if result := g.Do(service); result.Echo == nil {
			return fmt.Errorf("the partner's service got %s", result)
		}
		return nil
	})

	if header := g.Do(service).Echo.Header; header.Get("X-User") != "service-account-billing" || header.Get("Authorization") != "" {
		t.Errorf("a route that only validates passed X-User %q and %d tokens", header.Get("X-User"), len(header.Values("Authorization")))
	}
	harness.Intact(t, g.Do(person), person, g.personID(t))
	harness.Denied(t, g.Do(rig.Call{Host: "shop.test", Token: g.serviceToken(t)}), http.StatusForbidden, "rule_denied")
	harness.Denied(t, g.Do(rig.Call{Host: "shop.test", Token: service.Token, Method: "PUT"}), http.StatusForbidden, "rule_denied")
	harness.Denied(t, g.Do(rig.Call{Host: "shop.test", Token: stranger.serviceToken(t)}), http.StatusUnauthorized, "token_rejected")

	for _, want := range []string{
		fmt.Sprintf(`"outcome":"allow","issuer":%q,"subject":%q.*"route":"shop/staff"`, g.issuer, g.personID(t)),
		fmt.Sprintf(`"outcome":"deny","issuer":%q,"subject":%q.*"route":"shop/partners".*"method":"PUT"`, partner.issuer, subjectOf(service.Token)),
		`"outcome":"deny","issuer":"","subject":"".*token_rejected`,
	} {
		harness.Eventually(t, 10*time.Second, func() error {
			if !regexp.MustCompile(want).MatchString(g.Logs()) {
				return fmt.Errorf("no audit line has %s", want)
			}
			return nil
		})
	}
}
