package e2e

import (
	"fmt"
	"net"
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
	"github.com/authzbridge/authzbridge/readiness"
)

const validatingConfig = `
providers:
  idp: {issuer: "$ISSUER", clientId: app}
routes:
  - {name: api, hosts: 127.0.0.1, exchange: {scopes: [read]}, validate: {audience: gateway, requiredClaims: {groups: staff}}}
`

func TestDoctorRunsTheRoutesWholeDecision(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: validatingConfig})
	doctor := func(audience, group string) harness.DoctorRun {
		return harness.Doctor(t, r.Provider.JWT(jwt.MapClaims{"sub": "u", "aud": audience, "groups": group}), "--config", r.Bridges()[0].ConfigPath)
	}
	doctor("gateway", "staff").WantHealthy(t)
	for _, c := range []struct {
		run              harness.DoctorRun
		diagnosis, claim string
	}{{doctor("other", "staff"), "token_invalid", "aud"}, {doctor("gateway", "guests"), "claim_missing", "groups"}} {
		if c.run.WantFailure(t, "Exchange", c.diagnosis, ""); !strings.Contains(c.run.Step(t, "Exchange").Detail, c.claim) {
			t.Errorf("%s is not named in %+v", c.claim, c.run.Step(t, "Exchange"))
		}
	}
}

func TestAKeySetThatBreaksIsNamedInTheLogTheGateAndDoctor(t *testing.T) {
	var document atomic.Value
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, document.Load()) }))
	defer keys.Close()
	document.Store(`{}`)
	r := harness.Start(t, rig.Options{Config: validatingConfig, Unready: true, Provider: idp.Options{Discovery: map[string]any{"jwks_uri": keys.URL}}})
	b := r.Bridges()[0]
	reports := func(ready bool, state readiness.State, mention, diagnosis string) {
		t.Helper()
		harness.Eventually(t, 15*time.Second, gateIs(b, ready, readiness.ProvidersWarmed, state, mention))
		doctorAwait(t, b.Process, mention)
		for _, file := range []string{b.ConfigPath, doctorFile(t, r, validatingConfig)} {
			if step := harness.Doctor(t, "", "--config", file).Step(t, "ProvidersWarmed"); step.Diagnosis != diagnosis {
				t.Errorf("want %s, got %+v", diagnosis, step)
			}
		}
	}
	reports(false, readiness.Waiting, "no signing key", "key_set_unusable")

	published := r.Do(rig.Call{Target: r.Provider.Issuer() + "/public_key.jwk"}).Body
	document.Store(strings.Replace(string(published), "[", `[{"kid": "future", "kty": "AKP"},`, 1))
	reports(true, readiness.Degraded, "future", "key_unusable")
	harness.Deliver(t, r, "u", rig.Call{Token: r.Provider.JWT(jwt.MapClaims{"sub": "u", "aud": "gateway", "groups": "staff"})})
}

func TestAReloadThatIsRefusedForItsKeySetLeavesNothingFetching(t *testing.T) {
	var fetches atomic.Int64
	missing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		http.NotFound(w, r)
	}))
	defer missing.Close()
	b := harness.Start(t, rig.Options{Config: validatingConfig}).Bridges()[0]

	harness.Must(t, b.WriteConfig(strings.Replace(validatingConfig, "validate: {", `validate: {jwksUrl: "`+missing.URL+`", `, 1)))
	doctorAwait(t, b.Process, "reload failed.*validate.jwksUrl")
	time.Sleep(4 * time.Second)
	if n := fetches.Load(); n != 1 {
		t.Errorf("the key set was fetched %d times", n)
	}
}

func TestAProviderThatHangsWithEverySlotTakenDegradesItsGate(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Config:   strings.Replace(rig.DefaultConfig, "clientId: app", "clientId: app, concurrency: 2", 1),
		Provider: idp.Options{Cold: time.Hour},
	})
	for i := range 6 {
		r.Do(rig.Call{Token: r.Provider.APIToken(fmt.Sprint("stuck-", i)), NoFollow: true})
	}
	harness.Eventually(t, 30*time.Second, gateIs(r.Bridges()[0], true, readiness.ProvidersWarmed, readiness.Degraded, "provider idp"))
}

func TestDoctorNamesARedisThatEvictsOrHangsUp(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	doctor := func(address string) harness.DoctorRun {
		return harness.Doctor(t, "", "--timeout", "2s", "--config", doctorFile(t, r, wikiConfig+`redis: {url: "redis://`+address+`", timeout: 1s}`))
	}
	for policy, want := range map[string]string{"volatile-lru": "redis_evicts", "noeviction": ""} {
		redis, err := r.StartRedis("redis-server", "--maxmemory", "64mb", "--maxmemory-policy", policy)
		harness.Must(t, err)
		if step := doctor(redis.Address).Step(t, "Sessions"); step.Diagnosis != want {
			t.Errorf("%s: got %+v", policy, step)
		}
	}

	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer proxy.Close()
	go func() {
		for conn, err := proxy.Accept(); err == nil; conn, err = proxy.Accept() {
			_, _ = conn.Read(make([]byte, 1024)) // it hangs up on whatever comes
			conn.Close()
		}
	}()
	doctor(proxy.Addr().String()).WantFailure(t, "Servable", "redis_hangs_up", "HELLO")
}

func TestAPurgeOutlastsKanidmsGraceForANewToken(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	call := rig.Call{Target: "/both", Token: r.Provider.APITokenWith("leaked", jwt.MapClaims{"issued_at": time.Now().Unix()})}
	r.Provider.Revoke("leaked")
	harness.Deliver(t, r, "leaked", call)

	for _, flag := range []string{"--token-file=-", "--all"} {
		if output, err := runBridge(call.Token, "purge", "--config", r.Bridges()[0].ConfigPath, flag); err != nil {
			t.Fatalf("purge said %q (%v)", output, err)
		}
		for range 6 {
			harness.Denied(t, r.Do(call), http.StatusUnauthorized, "token_rejected")
		}
	}
}
