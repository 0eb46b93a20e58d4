// Package held caps the requests that are kept waiting for providers.
//
// Envoy allows 1,024 requests to a cluster at once. If those that wait for one provider took them all,
// every other request would wait behind them.
package held

import (
	"cmp"
	"net/netip"
	"sync"
	"time"
)

// burstTime is how long the cap may be exceeded. A burst that is served within it harms nobody.
const burstTime = time.Second

// Request describes one that is to be held.
type Request struct {
	Provider string
	Address  netip.Addr
	// Known says that its subject is known to be good.
	Known bool
	// Since is when it first came.
	Since time.Time
	// Displace is called if it must stop waiting, to make room. It must not call the Pool.
	Displace func()
}

// Pool is safe for concurrent use. The zero Pool is empty.
type Pool struct {
	mu        sync.Mutex
	places    map[*place]struct{}
	providers map[string]*int
	callers   map[caller]*int
}

type caller struct {
	provider string
	address  netip.Addr
	known    bool
}

type place struct {
	Request
	// These count the places that its provider and its caller have.
	ofProvider, ofCaller *int
}

// Hold counts r as held until release is called. Past limit, some request is displaced, which may be
// r itself.
func (p *Pool) Hold(r Request, limit int) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.places == nil {
		p.places, p.providers, p.callers = map[*place]struct{}{}, map[string]*int{}, map[caller]*int{}
	}
	added := &place{r, increment(p.providers, r.Provider), increment(p.callers, r.caller())}
	p.places[added] = struct{}{}

	if len(p.places) > limit {
		worst, oldest := added, r.Since
		for other := range p.places {
			if other.yieldsTo(worst) {
				worst = other
			}
			if other.Since.Before(oldest) {
				oldest = other.Since
			}
		}
		if time.Since(oldest) > burstTime {
			p.remove(worst)
			worst.Displace()
		}
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.remove(added)
	}
}

// Count returns how many are held for a provider.
func (p *Pool) Count(provider string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return *cmp.Or(p.providers[provider], new(0))
}

// yieldsTo orders places for displacement: first those of the provider with the most, then strangers,
// then those of the caller with the most, then the newest.
func (a *place) yieldsTo(b *place) bool {
	if *a.ofProvider == *b.ofProvider && a.Known != b.Known {
		return b.Known
	}
	return cmp.Or(cmp.Compare(*a.ofProvider, *b.ofProvider), cmp.Compare(*a.ofCaller, *b.ofCaller), a.Since.Compare(b.Since)) > 0
}

func (p *Pool) remove(pl *place) {
	if _, held := p.places[pl]; held {
		delete(p.places, pl)
		decrement(p.providers, pl.Provider)
		decrement(p.callers, pl.caller())
	}
}

func (r Request) caller() caller { return caller{r.Provider, r.Address, r.Known} }

func increment[K comparable](counts map[K]*int, key K) *int {
	if counts[key] == nil {
		counts[key] = new(0)
	}
	*counts[key]++
	return counts[key]
}

func decrement[K comparable](counts map[K]*int, key K) {
	if *counts[key]--; *counts[key] == 0 {
		delete(counts, key)
	}
}
