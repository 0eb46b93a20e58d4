package timing

import (
	"sync"
	"time"
)

const (
	// A rush is rushCount late Checks within rushWindow.
	rushCount  = 8
	rushWindow = 50 * time.Millisecond
	// RushTime is how long a rush lasts after the last Check that kept it going.
	RushTime = 150 * time.Millisecond
)

// Rush notices a burst of Checks that are short of CPU, at the gateway or here. The zero Rush is ready,
// and it is safe for concurrent use.
type Rush struct {
	mu sync.Mutex
	// arrivals is a ring of the last late Checks' times, and next the oldest of them.
	arrivals [rushCount]time.Time
	next     int
	until    time.Time
}

// Observe takes a Check, which may have come late, and reports whether there is a rush.
func (r *Rush) Observe(late bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if late {
		r.arrivals[r.next], r.next = now, (r.next+1)%rushCount
		if now.Sub(r.arrivals[r.next]) < rushWindow {
			r.until = now.Add(RushTime)
		}
	}
	return now.Before(r.until)
}
