package bench

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const readings, fifth = 100, readings / 5

// soak runs at 70% of capacity for ten minutes and a million requests, whichever is more, and looks
// for drops and leaks. The first fifth of the run fills the caches, so the second is held against the last.
func (b *bench) soak(ctx context.Context) error {
	if b.highest == 0 {
		if err := b.capacity(ctx); err != nil {
			return err
		}
	}
	rate := b.highest * 7 / 10
	duration := b.span(max(10*time.Minute, 1_000_000*time.Second/time.Duration(rate)))
	r, stage, err := b.cluster(b.Progress)
	if err != nil {
		return err
	}
	defer r.Close()

	var sizes, goroutines samples
	watcher, ctx := errgroup.WithContext(ctx)
	watcher.Go(func() (err error) {
		sizes, goroutines, err = watch(ctx, r.Bridges(), duration/readings)
		return err
	})
	report, err := stage.Run(ctx, steadyLoad(rate, duration))
	if err := errors.Join(err, watcher.Wait()); err != nil {
		return err
	}

	b.show("at %d a second for %.0f s: warm p50 %.1f ms, p99 %.1f ms, max %.0f ms; cold p50 %.0f ms, p99 %.0f ms; %d exchanges for %d tokens",
		rate, report.Seconds, report.Warm.P50, report.Warm.P99, report.Warm.Max, report.Cold.P50, report.Cold.P99, report.Rig.Exchanges, report.Tokens)
	b.judge(report.Passed, "0", "lost: %d of %d (dropped %v, denied %v)", report.Requests-report.Delivered, report.Requests, report.DroppedBy, report.DeniedBy)
	flat := func(what string, s samples, decimals int, unit string) {
		early, late := s[fifth:2*fifth], s[readings-fifth:]
		b.judge(late.median() <= 1.05*early.median(), "at most 5% more", "%s: second fifth %s, last fifth %s",
			what, early.spread(decimals, unit), late.spread(decimals, unit))
	}
	flat("resident, mean of the replicas", sizes, 1, " MB")
	flat("goroutines, mean of the replicas", goroutines, 0, "")
	return nil
}

func watch(ctx context.Context, replicas []*rig.Bridge, interval time.Duration) (sizes, goroutines samples, err error) {
	sizes, goroutines = make(samples, readings), make(samples, readings)
	tick := time.NewTicker(max(interval, time.Millisecond))
	defer tick.Stop()
	for i := range readings {
		for _, replica := range replicas {
			size, _, sizeErr := resident(replica.Process)
			count, countErr := replica.Metric("go_goroutines")
			if err := errors.Join(sizeErr, countErr, ctx.Err()); err != nil {
				return nil, nil, err
			}
			sizes[i] += size / float64(len(replicas))
			goroutines[i] += count / float64(len(replicas))
		}
		<-tick.C
	}
	return sizes, goroutines, nil
}
