package timing

import (
	"context"
	"sync"
	"time"
)

const (
	// lateCount late Checks within lateWindow are a rush for every provider, since all share the CPU.
	lateCount, lateWindow = 8, 50 * time.Millisecond
	// blindCount Checks within blindWindow, for a provider whose pace is not known, are a rush for that one.
	// They all wait to the end while their exchanges take the CPU, so by the time that any is late it is too late.
	blindCount, blindWindow = 24, 100 * time.Millisecond
	// RushTime is how long a rush lasts after the last Check that kept it going.
	RushTime = 150 * time.Millisecond
)

// Rush notices a burst of cold Checks that are short of CPU, at the gateway or here. The zero Rush is
// ready, and it is safe for concurrent use.
type Rush struct {
	mu   sync.Mutex
	late arrivals
	// providers is by name.
	providers map[string]*providerRush
}

type providerRush struct {
	blind arrivals
	until time.Time
	// calm ends when a rush begins. It is nil until someone asks.
	calm    context.Context
	endCalm context.CancelFunc
}

func (p *providerRush) begin(now time.Time) {
	p.until = now.Add(RushTime)
	if p.calm != nil {
		p.endCalm()
	}
}

// arrivals are the times of the last Checks of one kind, the oldest first.
type arrivals []time.Time

// add reports whether count have now come within window.
func (a *arrivals) add(now time.Time, count int, window time.Duration) bool {
	*a = append((*a)[max(len(*a)-count+1, 0):], now)
	return len(*a) == count && now.Sub((*a)[0]) < window
}

// Observe takes a cold Check, and reports whether there is a rush for its provider. blind says that
// nothing is known of how long that takes.
func (r *Rush) Observe(provider string, late, blind bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, now := r.of(provider), time.Now()
	if late && r.late.add(now, lateCount, lateWindow) {
		for _, each := range r.providers {
			each.begin(now)
		}
	}
	if blind && p.blind.add(now, blindCount, blindWindow) {
		p.begin(now)
	}
	return now.Before(p.until)
}

// Active reports whether there is a rush for provider.
func (r *Rush) Active(provider string) bool { return r.Observe(provider, false, false) }

// AfterFunc calls f once there is a rush for provider, unless stop has been called.
func (r *Rush) AfterFunc(provider string, f func()) (stop func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.of(provider)
	if p.calm == nil || p.calm.Err() != nil {
		p.calm, p.endCalm = context.WithCancel(context.Background())
	}
	if time.Now().Before(p.until) {
		p.endCalm()
	}
	return context.AfterFunc(p.calm, f)
}

func (r *Rush) of(provider string) *providerRush {
	if r.providers == nil {
		r.providers = map[string]*providerRush{}
	}
	if r.providers[provider] == nil {
		r.providers[provider] = &providerRush{}
	}
	return r.providers[provider]
}
