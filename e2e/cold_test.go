package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func TestWithoutTheSlowPathAColdRequestGetsEnvoysEmpty403(t *testing.T) {
	r := harness.Start(t, rig.Options{Inline: true})

	result := r.Do(rig.Call{Token: r.Provider.APIToken("cold")})
	failed, err := r.Envoy.FailedChecks()
	if result.Status != http.StatusForbidden || len(result.Body) != 0 || failed != 1 || err != nil {
		t.Fatalf("want an empty 403 and one failed Check, got %s and %d (%v)", result, failed, err)
	}

	// The provider's time is the only cause.
	r.Provider.Set(func(o *idp.Options) { o.Cold = -1 })
	harness.Deliver(t, r, "quick", rig.Call{})
}

func TestThreeHundredColdTokensArriveIntactWithOneExchangeEach(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})

	harness.Each(300, 30, func(i int) {
		call := rig.Call{Target: fmt.Sprintf("/orders/%d?q=a%%20b&n=%d", i, i)}
		status := http.StatusFound
		if i%2 == 1 {
			call.Method, call.Body, status = http.MethodPost, []byte(strings.Repeat(fmt.Sprint(i), 500)), http.StatusTemporaryRedirect
		}
		hops := harness.Deliver(t, r, fmt.Sprint("account-", i), call).Hops
		if len(hops) < 3 || hops[0].Status != status || hops[1].Status != status {
			t.Errorf("want a %d on both hops, got %+v", status, hops)
		}
	})

	if exchanges, hits := r.Provider.Stats().Exchanges, r.App.Hits(); exchanges != 300 || hits != 300 {
		t.Errorf("want 300 exchanges and 300 arrivals, got %d and %d", exchanges, hits)
	}
	harness.NoDrops(t, r)
}

func TestAStampedeOnOneColdTokenCostsOneExchange(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})

	harness.Each(200, 200, func(i int) { harness.Deliver(t, r, "shared", rig.Call{Target: fmt.Sprint("/", i)}) })

	if exchanges := r.Provider.Stats().Exchanges; exchanges != 1 {
		t.Errorf("want 1 exchange, got %d", exchanges)
	}
	harness.NoDrops(t, r)
}

func TestAFastProviderCostsNoRedirect(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Provider: idp.Options{Cold: 30 * time.Millisecond}})

	for i := range 9 {
		if hops := harness.Deliver(t, r, fmt.Sprint("account-", i), rig.Call{}).Hops; len(hops) != 1 {
			t.Errorf("want one hop, got %+v", hops)
		}
	}
}

func TestWithNoWaitAColdRequestStillTakesOneRoundAcrossReplicas(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: rig.DefaultConfig + "check: {wait: 0s, redirect: 307}"})

	for i := range 6 {
		hops := harness.Deliver(t, r, fmt.Sprint("account-", i), rig.Call{}).Hops
		if len(hops) != 3 || hops[0].Status != http.StatusTemporaryRedirect || hops[1].Status != http.StatusTemporaryRedirect {
			t.Errorf("want one round of 307s, got %+v", hops)
		}
	}
}

func TestEnvoyWithRawHeadersIsUnderstood(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: func(yaml string) string {
		return strings.Replace(yaml, "transport_api_version: V3", "encode_raw_headers: true", 1)
	}})

	harness.Deliver(t, r, "raw", rig.Call{Method: http.MethodPut, Body: []byte("body")})
	twice := http.Header{"Authorization": {"Bearer a", "Bearer b"}}
	harness.Denied(t, r.Do(rig.Call{Header: twice}), http.StatusBadRequest, "credential_repeated")
}

func TestTheKanidmPresetExchangesByDiscoveryAndSendsNoSecret(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: `
providers:
  idp: {preset: kanidm, issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
routes:
  - {name: api, hosts: [127.0.0.1], exchange: {provider: idp, audience: [app], scopes: [read]}}
`})

	harness.Deliver(t, r, "billing", rig.Call{})
	harness.Denied(t, r.Do(rig.Call{Token: "garbage"}), http.StatusUnauthorized, "token_rejected")
	if requests := r.Provider.Stats().Requests; requests != 1 {
		t.Errorf("garbage must be refused locally, but the provider saw %d requests", requests)
	}
}

func TestARealRFC8693ServerExchangesWithBasicAndPost(t *testing.T) {
	provider, err := idp.NewZitadel(0)
	harness.Must(t, err)
	defer provider.Stop()
	r := harness.Cluster(t, rig.Options{Config: fmt.Sprintf(`
providers:
  basic: {preset: zitadel, issuer: %[1]q, clientId: app, clientSecret: %[2]q}
  post: {issuer: %[1]q, clientId: app, clientSecret: %[2]q, clientAuth: post}
  wrong: {issuer: %[1]q, clientId: app, clientSecret: wrong}
routes:
  - {name: basic, hosts: [basic.test], exchange: {provider: basic, audience: basic}, validate: {}}
  - {name: post, hosts: [post.test], exchange: {provider: post, audience: post}}
  - {name: wrong, hosts: [wrong.test], exchange: {provider: wrong, audience: wrong}}
`, provider.Issuer, idp.ClientSecret)})
	token, err := provider.ServiceToken(t.Context())
	harness.Must(t, err)

	harness.Denied(t, r.Do(rig.Call{Host: "post.test", Token: "garbage"}), http.StatusUnauthorized, "token_rejected")
	harness.Denied(t, r.Do(rig.Call{Host: "wrong.test", Token: token}), http.StatusBadGateway, "provider_misconfigured")
	for _, audience := range []string{"basic", "post"} {
		result := harness.Deliver(t, r, "sid1", rig.Call{Host: audience + ".test", Token: token})
		if result.Echo != nil && result.Echo.Claim("aud") != audience {
			t.Errorf("want a token for %s, got one for %q", audience, result.Echo.Claim("aud"))
		}
	}
}
