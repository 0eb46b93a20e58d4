package timing

import (
	"context"
	"sync"
	"time"
)

const (
	// A rush is lateCount late Checks within lateWindow.
	lateCount, lateWindow = 8, 50 * time.Millisecond
	// So are blindCount within blindWindow for a provider whose pace is not known. They all wait to the
	// end while their exchanges take the CPU, so by the time that any is late it is too late.
	blindCount, blindWindow = 24, 100 * time.Millisecond
	// RushTime is how long a rush lasts after the last Check that kept it going.
	RushTime = 150 * time.Millisecond
)

// Rush notices a burst of cold Checks that are short of CPU, at the gateway or here. The zero Rush is
// ready, and it is safe for concurrent use.
type Rush struct {
	mu          sync.Mutex
	late, blind arrivals
	until       time.Time
	// calm ends when a rush begins. It is nil until someone asks.
	calm    context.Context
	endCalm context.CancelFunc
}

// arrivals are the times of the last Checks of one kind, the oldest first.
type arrivals []time.Time

// add reports whether count have now come within window.
func (a *arrivals) add(now time.Time, count int, window time.Duration) bool {
	*a = append((*a)[max(len(*a)-count+1, 0):], now)
	return len(*a) == count && now.Sub((*a)[0]) < window
}

// Observe takes a cold Check, and reports whether there is a rush. blind says that nothing is known of
// how long its provider takes.
func (r *Rush) Observe(late, blind bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	late = late && r.late.add(now, lateCount, lateWindow)
	blind = blind && r.blind.add(now, blindCount, blindWindow)
	if late || blind {
		r.until = now.Add(RushTime)
		if r.calm != nil {
			r.endCalm()
		}
	}
	return now.Before(r.until)
}

// Active reports whether there is a rush.
func (r *Rush) Active() bool { return r.Observe(false, false) }

// AfterFunc calls f once there is a rush, unless stop has been called.
func (r *Rush) AfterFunc(f func()) (stop func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calm == nil || r.calm.Err() != nil {
		r.calm, r.endCalm = context.WithCancel(context.Background())
	}
	if time.Now().Before(r.until) {
		r.endCalm()
	}
	return context.AfterFunc(r.calm, f)
}
