package weather

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestAQueueAtASerialProviderLosesNothingAndWastesNothing(t *testing.T) {
	// The generic preset sends far more at once than this provider can work on.
	for _, preset := range []string{"kanidm", "generic"} {
		t.Run(preset, func(t *testing.T) {
			r := harness.Cluster(t, rig.Options{Config: withProvider("preset: " + preset), Provider: working(1, 100*time.Millisecond)})

			all := send(r, 150, 0, cold(r, "caller-"))

			all.wantDelivered(t)
			all.wantFourRedirectsAtMost(t)
			if calls := r.Provider.Stats().Requests; calls != 150 {
				t.Errorf("150 tokens took %d calls: %s", calls, all)
			}
			harness.NoDrops(t, r)
		})
	}
}

func TestTwiceAProvidersCapacityGetsThatCapacityAndCodedRefusals(t *testing.T) {
	const capacity, seconds = 8, 20
	for name, opts := range map[string]rig.Options{
		"by redirect, with its concurrency set": {Config: withProvider("concurrency: 8") + "check: {giveUpAfter: 6s}"},
		"by redirect, on three replicas":        {Config: rig.DefaultConfig + "check: {giveUpAfter: 6s}", Replicas: 3, Redis: true},
		"in hold mode":                          {Envoy: "hold.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			opts.Provider = working(capacity, time.Second)
			r := harness.Start(t, opts)

			all := send(r, 2*capacity*seconds, 2*capacity, cold(r, "caller-"))

			all.wantOnly(t, "delivered", "provider_overloaded", "provider_unavailable", "exchange_pending")
			// The provider was busy from the first request to the last delivery.
			var last time.Time
			for _, s := range all {
				if s.Echo != nil && s.ended.After(last) {
					last = s.ended
				}
			}
			share := float64(all.outcomes()["delivered"]) / (capacity * max(last.Sub(all[0].began).Seconds(), seconds))
			if t.Logf("%.0f%% of its capacity was delivered", 100*share); share < 0.9 {
				t.Error("want 90%")
			}
			harness.NoDrops(t, r)
		})
	}
}

func TestQueuedWorkEndsWhenNobodyCanComeBackForIt(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: withProvider("concurrency: 1") + "check: {giveUpAfter: 1s}", Provider: working(1, 300*time.Millisecond)})

	send(r, 20, 0, func(i int) rig.Call { return rig.Call{Token: r.Provider.APIToken(fmt.Sprint(i)), NoFollow: true} })
	time.Sleep(3 * time.Second)

	if calls, queued := r.Provider.Stats().Requests, metricSum(t, r, "provider_queue_depth"); calls < 2 || calls > 6 || queued != 0 {
		t.Errorf("want a second's worth of calls, got %d, with %v still queued", calls, queued)
	}
}

// flood sends bad tokens at twice the rate at which the provider refuses them, and runs good meanwhile.
func flood(r *rig.Rig, from http.Header, good func()) (bad traffic) {
	var all sync.WaitGroup
	all.Go(func() {
		bad = send(r, 800, 100, func(i int) rig.Call {
			return rig.Call{Token: r.Provider.APIToken("revoked") + fmt.Sprint(i), Header: from, NoFollow: i%2 == 0}
		})
	})
	time.Sleep(4 * time.Second)
	good()
	all.Wait()
	return bad
}

func TestAFloodOfBadTokensFromOneAddressDelaysNoOther(t *testing.T) {
	for _, c := range []struct{ envoy, preset string }{{"envoy.yaml", "kanidm"}, {"hold.yaml", "generic"}} {
		t.Run(c.envoy, func(t *testing.T) {
			r := harness.Cluster(t, rig.Options{
				Envoy: c.envoy, Provider: working(1, 20*time.Millisecond),
				Config: withProvider("queue: 50, preset: "+c.preset) + "check: {trustedProxies: 1}",
			})
			// The flooder claims the good callers' address, but the proxy has added the true one.
			flood(r, http.Header{"X-Forwarded-For": {"192.0.2.1, 198.51.100.7"}}, func() {
				good := send(r, 40, 10, func(i int) rig.Call {
					call := cold(r, "good-")(i)
					call.Header = http.Header{"X-Forwarded-For": {"192.0.2.1"}}
					return call
				})
				if good.wantDelivered(t); good.slowest() > 2*time.Second {
					t.Errorf("they were late: %s", good)
				}
			}).wantOnly(t, "token_rejected", "provider_overloaded", "exchange_pending")
			harness.NoDrops(t, r)
		})
	}
}

func TestAReturningTokenGetsPastAFloodFromItsOwnAddress(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint(replicas, " replicas"), func(t *testing.T) {
			r := harness.Start(t, rig.Options{
				Replicas: replicas, Redis: replicas > 1, Provider: working(1, 20*time.Millisecond),
				Config: withProvider("queue: 50, preset: kanidm") + "cache: {maxTTL: 3s}",
			})
			send(r, 40, 40, cold(r, "good-")).wantDelivered(t)

			flood(r, nil, func() { send(r, 40, 10, cold(r, "good-")).wantDelivered(t) })

			if exchanges := r.Provider.Stats().Exchanges; exchanges != 80 {
				t.Errorf("the tokens were meant to have expired, but there were %d exchanges", exchanges)
			}
		})
	}
}
