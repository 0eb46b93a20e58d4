package loadtest

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// token is one caller's credential.
type token struct {
	value string
	// account is whose it is, where that is known.
	account string
	// bad marks one that the provider must refuse.
	bad bool
	// warm is set once a request with it has been delivered.
	warm atomic.Bool
}

// pool hands out tokens. It is safe for concurrent use.
type pool struct {
	// fresh returns the nth token, or nil if there are only n.
	fresh func(n int) *token
	// keep bounds the warm tokens that are used again.
	keep int

	mu     sync.Mutex
	issued int
	warm   []*token
	// early stands in for warm until a first request has been delivered.
	early []*token
}

// take returns an unused token if cold is set and one is left, and otherwise one that was used before.
func (p *pool) take(cold bool) *token {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cold || p.issued == 0 {
		if t := p.fresh(p.issued); t != nil {
			if p.issued++; len(p.early) < p.keep {
				p.early = append(p.early, t)
			}
			return t
		}
	}
	used := p.warm
	if len(used) == 0 {
		used = p.early
	}
	return used[rand.IntN(len(used))]
}

func (p *pool) delivered(t *token) {
	if t.warm.Swap(true) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.warm) < p.keep {
		p.warm = append(p.warm, t)
	}
}

func (p *pool) used() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.issued
}
