package bench

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const (
	checkBudget = 200 * time.Millisecond
	// The bridge runs for one slice in each period, so that the rest of the machine can outrun it.
	cpuSlice       = 2 * time.Millisecond
	slicesInPeriod = 10
	cpuPeriod      = slicesInPeriod * cpuSlice
	// tally is the interval in which answers are counted.
	tally = 100 * time.Millisecond
)

// overload offers a starved bridge more Checks than it has CPU for.
func (b *bench) overload(ctx context.Context) error {
	r, bridge, err := b.bridge(1, "", "GOMAXPROCS=1")
	if err != nil {
		return err
	}
	defer r.Close()
	first := func(int) int { return 0 }
	if err := bridge.send(ctx, checksPerRound, first); err != nil {
		return err
	}
	// Like a gateway's, this connection carries Checks with one timeout.
	gateway, err := connect(r, bridge.Process, r.Bridges()[0].GRPC, 1)
	if err != nil {
		return err
	}
	defer starve(bridge.Process)()

	var capacities, shares, recoveries samples
	for range b.count(3) {
		capacity, err := bridge.flatOut(ctx, 2*time.Second)
		if err != nil {
			return err
		}
		twice := gateway.offer(ctx, phase{2 * capacity, 5 * time.Second})
		share := twice[len(twice)/5:].sum() / 4 / capacity // the first second fills the queue

		const flood, calm = 3 * time.Second, 4 * time.Second
		after := gateway.offer(ctx, phase{5 * capacity, flood}, phase{capacity / 2, calm})[flood/tally:]
		var recovery time.Duration
		for i, answered := range after {
			if answered < float64(perTally(capacity/2)) {
				recovery = time.Duration(i+1) * tally
			}
		}
		b.note("capacity %.0f a second; at twice that, %.0f%% delivered; recovered in %s", capacity, 100*share, recovery)
		capacities, shares, recoveries = append(capacities, capacity), append(shares, 100*share), append(recoveries, recovery.Seconds())
	}
	b.show("capacity of the starved bridge: %s", capacities.spread(0, " a second"))
	b.judge(shares.median() >= 70, "at least 70%", "share of that delivered, at twice the rate: %s", shares.spread(0, "%"))
	b.judge(recoveries.median() <= 2, "at most 2 s", "last loss after five times the rate: %s", recoveries.spread(1, " s"))
	return ctx.Err()
}

// starve stops and continues a process, as a CPU limit would, until stop is called.
func starve(p *rig.Process) (stop func()) {
	var stopped atomic.Bool
	var loop sync.WaitGroup
	loop.Go(func() {
		for !stopped.Load() {
			// A busy machine lets a slice run over, so the pause follows the CPU that was really used.
			before := onCPU(p)
			time.Sleep(cpuSlice)
			p.Signal(syscall.SIGSTOP)
			time.Sleep(cpuPeriod / 2)
			used := onCPU(p) - before
			time.Sleep(min(used*slicesInPeriod, 2*cpuPeriod) - cpuPeriod/2 - cpuSlice)
			p.Signal(syscall.SIGCONT)
		}
	})
	return func() { stopped.Store(true); loop.Wait() }
}

// flatOut returns how many Checks a second are answered when some are always waiting.
func (s *server) flatOut(ctx context.Context, duration time.Duration) (float64, error) {
	const waiting = 256
	var answered atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for range waiting {
		group.Go(func() (err error) {
			for ; err == nil && time.Since(began) < duration; answered.Add(1) {
				err = s.allow(ctx, 0)
			}
			return err
		})
	}
	err := group.Wait()
	return float64(answered.Load()) / time.Since(began).Seconds(), err
}

// phase is a rate of Checks a second, and how long it lasts.
type phase struct {
	rate     float64
	duration time.Duration
}

func perTally(rate float64) int { return int(rate * tally.Seconds()) }

// offer sends Checks whether or not earlier ones were answered, and gives up on each as Envoy does.
// It returns how many of those sent in each tally were allowed in time.
func (s *server) offer(ctx context.Context, phases ...phase) (allowed samples) {
	var mu sync.Mutex
	var checks sync.WaitGroup
	began, request := time.Now(), s.request(0)
	request.Attributes.Request.Time = nil
	var rates []int
	for _, p := range phases {
		rates = append(rates, slices.Repeat([]int{perTally(p.rate)}, int(p.duration/tally))...)
	}
	allowed = make(samples, len(rates))
	for i, count := range rates {
		for n := 0; n < count && ctx.Err() == nil; n++ {
			time.Sleep(time.Until(began.Add(tally*time.Duration(i) + tally*time.Duration(n)/time.Duration(count))))
			checks.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, checkBudget)
				defer cancel()
				if reply, _ := s.client.Check(ctx, request); reply.GetOkResponse() != nil { // an error is a loss
					mu.Lock()
					defer mu.Unlock()
					allowed[i]++
				}
			})
		}
	}
	checks.Wait()
	return allowed
}
