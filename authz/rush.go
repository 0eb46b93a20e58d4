package authz

import (
	"sync"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/timing"
	"github.com/authzbridge/authzbridge/cache"
)

// A rush is a burst of cold Checks that leaves the bridge or the gateway short of CPU. An exchange can
// wait a moment and a Check cannot, so in a rush the Checks go first.

const (
	postponeTime = time.Second
	// maxPostponed bounds the callers' tokens that are kept meanwhile.
	maxPostponed = 512
)

// yieldToRush notes a cold Check, and holds back the provider's exchanges if there is a rush.
func (p *Patience) yieldToRush() {
	if p.isCheck && p.request.whyNoRedirect() == "" {
		late := p.queued > p.snapshot.Check.Budget/10
		if p.inRush = p.snapshot.rush.Observe(p.provider.Name(), late, !p.provider.Health().Measured); p.inRush {
			p.provider.Delay(timing.RushTime)
		}
	}
}

// tooLateForRedis reports whether a Check is better redirected without a look in Redis. One that is on
// its way back from the slow path has been announced, and does look.
func (p *Patience) tooLateForRedis(key cache.Key) bool {
	s := p.snapshot
	if !p.inRush || p.queued-s.clocks.Behind() <= s.Check.Budget/4 || !s.cache.Events() || s.cache.Announced(key) {
		return false
	}
	// Only the queue can tell that a request has no hope, so one that may have none must meet it now.
	health := p.provider.Health()
	return health.Outage == nil && health.Soonest < postponeTime && p.giveUpAfter() >= 5*postponeTime
}

// postponed holds the keys whose fetch waits for a rush to end. The zero value is ready.
type postponed struct {
	mu   sync.Mutex
	keys map[cache.Key]bool
}

// add runs fetch once the rush should be over, so that a client which follows no redirect still finds its
// token warm. It reports false if there is no room, or if key is there already: no request is put off twice.
func (p *postponed) add(key cache.Key, fetch func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keys[key] || len(p.keys) == maxPostponed {
		return false
	}
	if p.keys == nil {
		p.keys = map[cache.Key]bool{}
	}
	p.keys[key] = true
	time.AfterFunc(postponeTime, func() {
		fetch()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.keys, key)
	})
	return true
}
