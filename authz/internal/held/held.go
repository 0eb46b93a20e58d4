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

// burstTime is how long the cap may be exceeded unchecked. After that each newcomer displaces a request.
// What is already past the cap stays while it is being served, and goes if none is served for this long.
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

	limit        int
	lastReleased time.Time
	// watching says that a timer will call capIfStalled.
	watching bool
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

	if p.limit = limit; len(p.places) > limit {
		if worst, oldest := p.worstAndOldest(); time.Since(oldest) > burstTime {
			p.displace(worst)
		}
	}
	if len(p.places) > limit && !p.watching {
		p.watching = true
		time.AfterFunc(burstTime, p.capIfStalled)
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.remove(added) {
			p.lastReleased = time.Now()
		}
	}
}

// capIfStalled cannot wait for a newcomer, since a burst that fills the gateway's pool lets none in.
func (p *Pool) capIfStalled() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait := burstTime - time.Since(p.lastReleased); wait > 0 && len(p.places) > p.limit {
		time.AfterFunc(wait, p.capIfStalled)
		return
	}
	for len(p.places) > p.limit {
		worst, _ := p.worstAndOldest()
		p.displace(worst)
	}
	p.watching = false
}

func (p *Pool) worstAndOldest() (worst *place, oldest time.Time) {
	oldest = time.Now()
	for pl := range p.places {
		if worst == nil || pl.yieldsTo(worst) {
			worst = pl
		}
		if pl.Since.Before(oldest) {
			oldest = pl.Since
		}
	}
	return worst, oldest
}

func (p *Pool) displace(pl *place) {
	p.remove(pl)
	pl.Displace()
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

func (p *Pool) remove(pl *place) (held bool) {
	if _, held = p.places[pl]; held {
		delete(p.places, pl)
		decrement(p.providers, pl.Provider)
		decrement(p.callers, pl.caller())
	}
	return held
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
