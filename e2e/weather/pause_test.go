package weather

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// throttling is a CPU limit, and the times that it is tried against.
type throttling struct {
	run, pause           time.Duration
	budget, envoyTimeout time.Duration
	// One provider is slower than a Check's wait. The other is just quicker, so that waiting looks worthwhile.
	slowProvider, quickProvider time.Duration
	rate                        int
}

// With Envoy's real 200 ms, a pause leaves 30 to 80 ms, and a shared machine now and then stalls for longer.
// So unless -real-timeouts is set, the times are several times as long, which leaves over 300 ms. A bridge
// that did not shorten its wait would still overrun Envoy's timeout.
func throttlingToTry() throttling {
	const ms = time.Millisecond
	if *realTimeouts {
		return throttling{run: 400 * ms, pause: 100 * ms, budget: 200 * ms, envoyTimeout: 200 * ms, slowProvider: 330 * ms, quickProvider: 100 * ms, rate: 100}
	}
	return throttling{run: 1400 * ms, pause: 600 * ms, budget: 1000 * ms, envoyTimeout: 1300 * ms, slowProvider: 1650 * ms, quickProvider: 850 * ms, rate: 25}
}

// safeWait leaves a Check room for a pause, and 20 ms for its answer to travel.
func (limit throttling) safeWait() time.Duration {
	return limit.budget - limit.pause - 20*time.Millisecond
}

// apply returns after the first pause, and goes on until the test ends.
func (limit throttling) apply(t *testing.T, b *rig.Bridge) {
	pause := func(ctx context.Context) {
		b.Signal(syscall.SIGSTOP)
		defer b.Signal(syscall.SIGCONT)
		backoff.Sleep(ctx, limit.pause)
	}
	pause(t.Context())
	var pauser sync.WaitGroup
	t.Cleanup(pauser.Wait)
	pauser.Go(func() {
		for backoff.Sleep(t.Context(), limit.run) {
			pause(t.Context())
		}
	})
}

func TestABridgeThatIsPausedAsByACPULimitDropsNothing(t *testing.T) {
	limit := throttlingToTry()
	for _, provider := range []time.Duration{limit.slowProvider, limit.quickProvider} {
		t.Run(provider.String(), func(t *testing.T) {
			r := harness.Start(t, rig.Options{
				Config:    rig.DefaultConfig + fmt.Sprintf("check: {budget: %s}\n", limit.budget),
				EditEnvoy: harness.CheckTimeout(limit.envoyTimeout), Provider: idp.Options{Cold: provider},
			})
			harness.Eventually(t, 15*time.Second, func() error { // a busy start may have shortened it for now
				if wait := metricSum(t, r, "check_wait_seconds"); wait <= limit.safeWait().Seconds() {
					return fmt.Errorf("before any pause, the wait is only %v s", wait)
				}
				return nil
			})
			limit.apply(t, r.Bridges()[0])

			send(r, 8*limit.rate, limit.rate, cold(r, "caller-")).wantDelivered(t)

			if wait := metricSum(t, r, "check_wait_seconds"); wait > limit.safeWait().Seconds() {
				t.Errorf("the wait in force is %v s, which leaves no room for a pause", wait)
			}
			harness.NoDrops(t, r)
		})
	}
}
