package weather

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const redisLoginConfig = `
publicScheme: http
providers:
  idp: {issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
  machines: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app}
routes:
  - {name: wiki, hosts: [127.0.0.1], login: {provider: idp}}
  - {name: api, hosts: [localhost], exchange: {provider: machines, scopes: [read]}}
`

func redisNewBrowser() rig.Call {
	jar, _ := cookiejar.New(nil) // it cannot fail
	return rig.Call{Jar: jar, Header: http.Header{"Accept": {"text/html"}}}
}

// redisLogIn returns a call for each of n new sessions. The calls cannot log in again unnoticed.
func redisLogIn(t *testing.T, r *rig.Rig, n int) []rig.Call {
	t.Helper()
	visits := make([]rig.Call, n)
	harness.Each(n, 4, func(i int) {
		browser := redisNewBrowser()
		harness.Intact(t, r.Do(browser), browser, idp.User)
		visits[i] = rig.Call{Jar: browser.Jar}
	})
	return visits
}

func TestSessionsAreServedFromADistantRedis(t *testing.T) {
	var proxy *rig.DelayProxy
	// This load nearly fills two cores. The bridge keeps its own budget, but Envoy waits longer for a
	// Check, so that a stall of the machine is not blamed on Redis.
	const service = "envoy_grpc: {cluster_name: bridge_grpc}"
	patient := strings.NewReplacer(service, service+"\n                timeout: 5s").Replace
	r := harness.Start(t, rig.Options{Config: redisLoginConfig, EditEnvoy: patient, Provider: idp.Options{Cold: -1, Warm: -1}, Prepare: func(r *rig.Rig) error {
		server, err := r.StartRedis("redis-server")
		if err != nil {
			return err
		}
		if proxy, err = r.StartDelayProxy(server.Address); err == nil {
			r.Config += `redis: {url: "redis://` + proxy.Address + `"}`
		}
		return err
	}})
	// With this many, a replica's copy has run out by the time that a session is used again.
	const many = 700
	visits := redisLogIn(t, r, many)

	for _, c := range []struct {
		roundTrip      time.Duration
		sessions, rate int
	}{
		{80 * time.Millisecond, many, 600},
		{80 * time.Millisecond, 20, 600},
		{130 * time.Millisecond, many, 300}, // longer than a Check waits, so each is three requests
	} {
		t.Run(fmt.Sprintf("%d sessions at %s", c.sessions, c.roundTrip), func(t *testing.T) {
			proxy.SetRoundTrip(c.roundTrip)
			requests := 3 * c.rate
			var mu sync.Mutex
			lost, redirected, started := map[string]int{}, 0, time.Now()
			harness.Each(requests, c.rate/2, func(i int) {
				time.Sleep(time.Until(started.Add(time.Duration(i) * time.Second / time.Duration(c.rate))))
				result := r.Do(visits[i%c.sessions])
				mu.Lock()
				defer mu.Unlock()
				if result.Echo == nil {
					lost[fmt.Sprint(result.Status, " ", result.Code, " ", errors.Unwrap(result.Err))]++
				} else if len(result.Hops) > 1 {
					redirected++
				}
			})
			t.Logf("%d requests in %s, %d of them redirected", requests, time.Since(started).Round(time.Millisecond), redirected)
			if len(lost) > 0 {
				t.Errorf("lost %v", lost)
			}
		})
	}
}

func TestSessionsEvictedFromMemoryAreCountedAndWarnedOfOnce(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: redisLoginConfig + "cache: {maxSize: 1MiB}", Provider: idp.Options{Cold: -1, Warm: -1, Padding: 16 << 10}})
	redisLogIn(t, r, 10)
	redisAwaitMetric(t, r.Bridges()[0], "authzbridge_sessions_evicted_total", func(v float64) bool { return v == 0 })
	redisLogIn(t, r, 90)
	redisAwaitMetric(t, r.Bridges()[0], "authzbridge_sessions_evicted_total", func(v float64) bool { return v >= 30 && v < 100 })
	if warnings := strings.Count(r.Logs(), "evicted"); warnings != 1 {
		t.Errorf("want one warning, got %d", warnings)
	}
}

func TestARedisThatEvictsWhileItHoldsSessionsIsWarnedOf(t *testing.T) {
	r, server := redisRig(t, rig.Options{Config: redisLoginConfig}, redisFirstRights+" +info")
	redisLogIn(t, r, 3)
	harness.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory-policy", "volatile-lru").Err())
	harness.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	redisAwaitMetric(t, r.Bridges()[0], "authzbridge_redis_evictions_total", func(v float64) bool { return v >= 3 })
	harness.Eventually(t, 5*time.Second, func() error {
		if !strings.Contains(r.Logs(), "noeviction") {
			return fmt.Errorf("no warning names the remedy")
		}
		return nil
	})
}
