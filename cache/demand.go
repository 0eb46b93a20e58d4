package cache

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// returnTime is how long a caller that was invited back still counts as waiting.
	returnTime = 2 * time.Second
	// retryTime is how long work stays queued for a caller that hung up, and may try again.
	retryTime = 2 * time.Second
)

// demand is who wants the result of a Fetch. Cache.mu guards what is not atomic.
type demand struct {
	waiters int
	// lapse fires when the work has had no waiter for as long as the last one asked it to be kept.
	lapse     *time.Timer
	keepUntil time.Time
	// latest is the latest deadline of any waiter, and awaitedUntil when the last stops counting as one.
	// They are Unix nanoseconds, and atomic because the queue reads them under its own lock.
	latest, awaitedUntil atomic.Int64

	known atomic.Bool
	// queued is closed once the work waits for a turn, or for another replica.
	queued     chan struct{}
	markQueued func()
}

func newDemand() *demand {
	d := &demand{lapse: time.NewTimer(math.MaxInt64), queued: make(chan struct{})}
	d.markQueued = sync.OnceFunc(func() { close(d.queued) })
	return d
}

func (d *demand) join(deadline time.Time) {
	d.waiters++
	d.lapse.Stop()
	d.latest.Store(max(d.latest.Load(), deadline.UnixNano()))
	d.awaitedUntil.Store(math.MaxInt64)
}

func (d *demand) leave(mayReturn bool, keepUntil time.Time) {
	if d.waiters--; d.waiters > 0 {
		return
	}
	now := time.Now()
	keep := time.Until(keepUntil)
	if mayReturn {
		d.awaitedUntil.Store(now.Add(returnTime).UnixNano())
	} else {
		d.awaitedUntil.Store(0)
		keep = min(keep, retryTime)
	}
	d.keepUntil = now.Add(keep)
	d.lapse.Reset(keep)
}

func (d *demand) lapsed() bool { return d.waiters == 0 && !time.Now().Before(d.keepUntil) }

func (d *demand) deadline() time.Time {
	if time.Now().UnixNano() > d.awaitedUntil.Load() {
		return time.Time{}
	}
	return time.Unix(0, d.latest.Load())
}
