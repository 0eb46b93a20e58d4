package weather

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func TestABridgeThatIsPausedAsByACPULimitDropsNothing(t *testing.T) {
	for _, provider := range []time.Duration{330 * time.Millisecond, 100 * time.Millisecond} {
		t.Run(provider.String(), func(t *testing.T) {
			r := harness.Start(t, rig.Options{Provider: idp.Options{Cold: provider}})
			ctx, stop := context.WithCancel(t.Context())
			var pauser sync.WaitGroup
			defer pauser.Wait()
			defer stop()
			pauser.Go(func() {
				for b := r.Bridges()[0]; backoff.Sleep(ctx, 400*time.Millisecond); b.Signal(syscall.SIGCONT) {
					b.Signal(syscall.SIGSTOP)
					time.Sleep(100 * time.Millisecond)
				}
			})
			time.Sleep(600 * time.Millisecond) // the first pause

			send(r, 800, 100, cold(r, "caller-")).wantDelivered(t)

			if wait := metricSum(t, r, "check_wait_seconds"); wait > 0.08 {
				t.Errorf("the wait in force is %v s", wait)
			}
			harness.NoDrops(t, r)
		})
	}
}
