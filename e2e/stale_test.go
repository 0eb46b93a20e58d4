package e2e

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/readiness"
)

func TestAStaleTokenIsServedInAnOutageButNeverAfterARejectionOrAPurge(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: rig.DefaultConfig + "cache: {maxTTL: 2s, staleIfError: true}\ncheck: {giveUpAfter: 1s}"})
	call := func(account string) rig.Result { return r.Do(rig.Call{Token: r.Provider.APIToken(account)}) }
	issued := harness.Deliver(t, r, "kept", rig.Call{})
	harness.Deliver(t, r, "revoked", rig.Call{})
	harness.Deliver(t, r, "purged", rig.Call{})
	r.Provider.Revoke("revoked")
	_, err := runBridge(r.Provider.APIToken("purged"), "purge", "--config", r.Bridges()[0].ConfigPath, "--token-file", "-")
	harness.Must(t, err)
	time.Sleep(time.Second) // with the purge's own second, past maxTTL
	harness.Denied(t, call("revoked"), http.StatusUnauthorized, "token_rejected")
	rejected := time.Now()

	r.Provider.Stop()
	for range 6 {
		if stale := harness.Deliver(t, r, "kept", rig.Call{}); !t.Failed() && stale.Echo.Claim("jti") != issued.Echo.Claim("jti") {
			t.Error("that is not the token from before the outage")
		}
	}
	harness.Denied(t, call("purged"), http.StatusServiceUnavailable, "provider_unavailable")
	time.Sleep(time.Until(rejected.Add(5 * time.Second))) // the rejection itself has been forgotten
	harness.Denied(t, call("revoked"), http.StatusServiceUnavailable, "provider_unavailable")
}

func TestARequestThatIsAlreadyWaitingGetsAStaleTokenOnceTheProviderHangs(t *testing.T) {
	r := harness.Start(t, rig.Options{Envoy: "hold.yaml", Config: rig.DefaultConfig + "cache: {maxTTL: 2s, staleIfError: true}"})
	accounts := []string{"first", "second"}
	for _, account := range accounts {
		harness.Deliver(t, r, account, rig.Call{})
	}
	var abandoned atomic.Bool
	released := make(chan struct{})
	defer close(released)
	r.Provider.Set(func(o *idp.Options) {
		o.Intercept = func(_ http.ResponseWriter, req *http.Request) bool {
			select {
			case <-req.Context().Done():
				abandoned.Store(true)
			case <-released:
			}
			return true
		}
	})
	time.Sleep(2 * time.Second)

	var all sync.WaitGroup
	for _, account := range accounts {
		all.Go(func() { harness.Deliver(t, r, account, rig.Call{}) })
	}
	if all.Wait(); abandoned.Load() {
		t.Error("the requests waited until an exchange had timed out")
	}
}

func TestAnOptionalProviderThatIsDownStopsNoScaleUp(t *testing.T) {
	r := harness.Start(t, rig.Options{Prepare: stopProvider, Config: `
providers:
  idp: {issuer: "$ISSUER", clientId: app, optional: true}
routes:
  - {name: api, hosts: 127.0.0.1, exchange: {scopes: read}}
  - {name: checked, hosts: checked.test, exchange: {scopes: read}, validate: {}}
`})
	b := r.Bridges()[0]
	harness.Eventually(t, 5*time.Second, gateIs(b, true, readiness.ProvidersWarmed, readiness.Degraded, "provider idp"))

	harness.Must(t, r.Provider.Start())
	harness.Deliver(t, r, "first", rig.Call{})
	harness.Eventually(t, 5*time.Second, gateIs(b, true, readiness.ProvidersWarmed, readiness.Passed, ""))
}
