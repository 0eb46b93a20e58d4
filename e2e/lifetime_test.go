package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func TestATokenInSteadyUseIsReplacedWithoutAMiss(t *testing.T) {
	// A repeat is slow too, so that a miss would show as a redirect.
	r := harness.Cluster(t, rig.Options{Provider: idp.Options{Lifetime: 5 * time.Second, Warm: 250 * time.Millisecond}})
	first := harness.Deliver(t, r, "steady", rig.Call{})

	var last rig.Result
	for end := time.Now().Add(5500 * time.Millisecond); time.Now().Before(end) && !t.Failed(); time.Sleep(30 * time.Millisecond) {
		if last = harness.Deliver(t, r, "steady", rig.Call{}); len(last.Hops) != 1 {
			t.Errorf("met a miss: %+v", last.Hops)
		}
	}
	if n := r.Provider.ExchangesOf("steady"); !t.Failed() && (n != 2 || last.Echo.Claim("jti") == first.Echo.Claim("jti")) {
		t.Errorf("want one refresh and a new token, got %d exchanges", n)
	}
}

func TestKeepWarmSparesAnOccasionalCallerEveryMiss(t *testing.T) {
	r := harness.Cluster(t, rig.Options{
		Config:   strings.Replace(rig.DefaultConfig, "exchange:", "keepWarm: 1m, exchange:", 1),
		Provider: idp.Options{Lifetime: 4 * time.Second, Warm: 250 * time.Millisecond},
	})
	harness.Deliver(t, r, "job", rig.Call{})

	time.Sleep(7 * time.Second)

	for range 3 {
		if hops := harness.Deliver(t, r, "job", rig.Call{}).Hops; len(hops) != 1 {
			t.Errorf("met a miss: %+v", hops)
		}
	}
	leaksNone(t, r, r.Provider.APIToken("job"))
}

func TestAFloodOfBadTokensHarmsNoGoodOne(t *testing.T) {
	const limit, good = 8, 20
	// One replica and no Redis, so that an evicted token could only come back by a new exchange.
	r := harness.Start(t, rig.Options{
		Config: strings.Replace(rig.DefaultConfig, "clientId: app", fmt.Sprint("clientId: app, queue: 16, concurrency: ", limit), 1) +
			"cache: {maxSize: 1MiB}",
		Provider: idp.Options{Cold: -1, Warm: 5 * time.Millisecond},
	})
	for i := range good {
		harness.Deliver(t, r, fmt.Sprint("good-", i), rig.Call{})
	}

	var rejected atomic.Int64
	harness.Each(5000, 32, func(i int) {
		switch result := r.Do(rig.Call{Token: fmt.Sprint("bad-", i)}); {
		case result.Status == http.StatusUnauthorized:
			rejected.Add(1)
		case result.Code != "provider_overloaded":
			t.Errorf("a bad token got %s", result)
		}
		if i%10 == 0 {
			harness.Deliver(t, r, fmt.Sprint("good-", i/10%(good/2)), rig.Call{})
		}
	})
	for i := range good {
		harness.Deliver(t, r, fmt.Sprint("good-", i), rig.Call{})
	}

	if stats := r.Provider.Stats(); stats.Peak > limit || stats.Exchanges != good || rejected.Load() == 0 {
		t.Errorf("want at most %d at once and %d exchanges, got %+v with %d rejected", limit, good, stats, rejected.Load())
	}
	harness.NoDrops(t, r)
}
