// Package timing watches what a Check's wait depends on: the process's own timers, the gateway's
// clock, and bursts that leave both short of CPU.
package timing

import (
	"sync/atomic"
	"time"
)

const (
	tick = 10 * time.Millisecond
	// A late timer is remembered for one to two lagPeriods.
	lagPeriod = 5 * time.Second
	// watchFor is how long Watch keeps the timer going.
	watchFor = time.Minute
)

// Lag measures how late the process's timers fire, as they do under a CPU limit or on a busy node. It
// has no goroutine, and its timer stops by itself. The zero Lag is ready.
type Lag struct {
	watching      atomic.Bool
	current, last atomic.Int64
}

// Watch starts measuring, unless that is under way. It is cheap enough for every request.
func (l *Lag) Watch() {
	if l.watching.Load() || !l.watching.CompareAndSwap(false, true) {
		return
	}
	began := time.Now()
	l.measure(began.Add(lagPeriod), began.Add(watchFor))
}

// Worst returns the most that a timer has lately been late.
func (l *Lag) Worst() time.Duration { return time.Duration(max(l.current.Load(), l.last.Load())) }

func (l *Lag) measure(periodEnd, end time.Time) {
	due := time.Now().Add(tick)
	time.AfterFunc(tick, func() {
		now := time.Now()
		if now.After(periodEnd) {
			l.last.Store(l.current.Swap(0))
			periodEnd = now.Add(lagPeriod)
		}
		l.current.Store(max(l.current.Load(), int64(now.Sub(due))))
		if now.After(end) {
			l.watching.Store(false)
			return
		}
		l.measure(periodEnd, end)
	})
}
