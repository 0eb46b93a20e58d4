package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// cold measures what a cold request costs beyond the exchange. With several replicas the client often
// waits at one that must poll Redis for the result of another.
func (b *bench) cold(ctx context.Context) error {
	for _, replicas := range []int{1, 3} {
		extra, err := b.coldRequests(ctx, replicas)
		if err != nil {
			return err
		}
		b.judge(extra.median() <= 15, "at most 15 ms", "cold request less the provider's time, replicas %d: %s", replicas, extra.spread(1, " ms"))
	}
	return nil
}

func (b *bench) coldRequests(ctx context.Context, replicas int) (extra samples, err error) {
	r, err := b.rig(rig.Options{Replicas: replicas, Redis: true})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for i := 0; i < b.count(31) && ctx.Err() == nil; i++ {
		// The time varies, or it would always fall at the same place between two polls.
		delay := time.Duration(300+2*i) * time.Millisecond
		r.Provider.Set(func(o *idp.Options) { o.Cold = delay })
		call, began := rig.Call{Token: r.Provider.APIToken(fmt.Sprint("caller-", i))}, time.Now()
		if result := r.Do(call); result.Echo == nil {
			return nil, fmt.Errorf("a request did not arrive: %s", result)
		}
		extra = append(extra, milliseconds(time.Since(began)-delay))
	}
	return extra, ctx.Err()
}

// start times a replica from its launch to a ready /readyz, and weighs it once it has settled.
func (b *bench) start(ctx context.Context) error {
	r, err := b.rig(rig.Options{Redis: true})
	if err != nil {
		return err
	}
	defer r.Close()
	var times, sizes samples
	var replicas []*rig.Bridge
	for range b.count(11) {
		began := time.Now()
		replica, err := r.StartBridge()
		if err != nil {
			return err
		}
		if err := replica.WaitReady(); err != nil {
			return err
		}
		times, replicas = append(times, milliseconds(time.Since(began))), append(replicas, replica)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(b.span(5 * time.Second)):
	}
	for _, replica := range replicas {
		size, _, err := resident(replica.Process)
		if err != nil {
			return err
		}
		sizes = append(sizes, size)
	}
	b.judge(times.median() <= 250, "at most 250 ms", "start to ready: %s", times.spread(0, " ms"))
	b.judge(sizes.median() < 45, "under 45 MB", "resident when idle: %s", sizes.spread(1, " MB"))
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
