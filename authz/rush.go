package authz

import (
	"context"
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
	return p.inRush && p.queued-s.clocks.Behind() > s.Check.Budget/4 && s.cache.Events() && !s.cache.Announced(key)
}

// postpone fetches a token once the rush should be over, so that a client which follows no redirect still
// finds its token warm. It reports false if too many are postponed already.
func (a *Authorizer) postpone(ctx context.Context, key cache.Key, interest cache.Interest, queue cache.Queue) bool {
	if a.postponed.Add(1) > maxPostponed {
		a.postponed.Add(-1)
		return false
	}
	time.AfterFunc(postponeTime, func() {
		defer a.postponed.Add(-1)
		if !a.cache.Announced(key) {
			a.cache.Fetch(ctx, key, interest, queue).Leave(true)
		}
	})
	return true
}
