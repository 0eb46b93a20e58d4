package authz

import (
	"cmp"
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/client"
	"github.com/authzbridge/authzbridge/authz/internal/held"
	"github.com/authzbridge/authzbridge/exchange"
)

// defaultMaxHeld is for all replicas together. It leaves a quarter of Envoy's 1,024 to other requests.
const defaultMaxHeld = 768

// Patience is how long one decision may wait. The zero Patience waits for nothing. It makes contexts
// only when asked, so a warm request pays for no timer.
type Patience struct {
	// MinLife is how long a token must still live to be of use to this request.
	MinLife time.Duration

	ctx      context.Context
	snapshot *snapshot
	request  *Request

	// since is when the request first came, which may be some redirects ago. until is when its client
	// stops waiting, if that is sooner than check.giveUpAfter.
	since, until time.Time
	// redirected says that the request is on the slow path, and lastRound that it gets an error, and not
	// another redirect, if this decision is pending.
	redirected, lastRound bool
	// otherRequest says that a route is being tried for a request that is not one of its own.
	otherRequest bool
	// providerUntil and storeUntil end this decision's two waits. A caller that can wait no longer for a
	// provider may still have time to ask Redis. Without that, every replica would redirect it once.
	providerUntil, storeUntil time.Time
	// isCheck says that the decision must be in by a gateway's timeout. lagMargin is how much sooner it
	// should then end, because the process's timers are late.
	isCheck   bool
	lagMargin time.Duration
	// queued is how much of the Check's time had gone when it arrived, and inRush says that many are late.
	queued time.Duration
	inRush bool

	// provider is the one that the current step needs, and known says that the subject is known to be good.
	provider dependency
	known    bool
	// address is the client's, once it has been worked out.
	address netip.Addr
	// displaced says that too many were held, and this one had to make room.
	displaced bool
}

// Context returns the request's context, for work that detaches from it.
func (p *Patience) Context() context.Context {
	if p.ctx == nil {
		return context.Background()
	}
	return p.ctx
}

// ForStore returns a context that ends when the wait for Redis must.
func (p *Patience) ForStore() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(p.Context(), p.storeUntil)
	if !p.isCheck || p.provider == nil || p.request.whyNoRedirect() != "" {
		return ctx, cancel
	}
	provider := p.provider.Name()
	// In a rush an answer is slow to travel too, so only the first half of the wait is safe.
	halfway := time.AfterFunc(max(time.Until(p.storeUntil)/2, minStoreWait), func() {
		if p.snapshot.rush.Active(provider) {
			cancel()
		}
	})
	return ctx, func() { halfway.Stop(); cancel() }
}

// ForProvider returns a context that ends when the wait for an identity provider must. That is at once
// if too many are waiting already, or if a redirect would serve the request better.
func (p *Patience) ForProvider() (context.Context, context.CancelFunc) {
	if p.provider == nil {
		return context.WithDeadline(p.Context(), p.providerUntil)
	}
	return p.waitFor(p.provider.Health().Soonest)
}

// waitFor is ForProvider for something that will take at least soonest.
func (p *Patience) waitFor(soonest time.Duration) (context.Context, context.CancelFunc) {
	end := exchange.Sooner(p.providerUntil, p.giveUpAt())
	if p.isCheck {
		return p.waitInCheck(end, soonest)
	}

	ctx, cancel := context.WithDeadline(p.ctx, end)
	ctx, displace := context.WithCancel(ctx)
	s := p.snapshot
	limit := cmp.Or(s.Check.MaxHeld, max(defaultMaxHeld/s.cache.Replicas(), 1))
	release := s.held.Hold(held.Request{
		Provider: p.provider.Name(), Address: p.clientAddress(), Known: p.known, Since: p.since,
		Displace: func() { p.displaced = true; displace() },
	}, limit)
	return ctx, func() { release(); displace(); cancel() }
}

// waitInCheck waits only if that pays. The work runs on either way, so a wait that ends in a redirect
// has gained nothing, and has risked the gateway's timeout.
func (p *Patience) waitInCheck(end time.Time, soonest time.Duration) (context.Context, context.CancelFunc) {
	now, safeEnd := time.Now(), exchange.Sooner(end, p.providerUntil.Add(-p.lagMargin))
	canRedirect := p.request.whyNoRedirect() == ""
	switch {
	case canRedirect && (p.inRush || soonest > safeEnd.Sub(now)):
		end = now
	case canRedirect || soonest > end.Sub(now):
		end = safeEnd
	}

	ctx, cancel := context.WithDeadline(p.ctx, end)
	s := p.snapshot
	// The first Checks of a burst come before it can be noticed, and their answers are as slow to travel.
	ignoreRush := func() bool { return false }
	if canRedirect {
		ignoreRush = s.rush.AfterFunc(p.provider.Name(), cancel)
	}
	stopWaiting := sync.OnceFunc(func() { ignoreRush(); cancel(); s.waiting.Add(-1) })
	if s.waiting.Add(1) > int64(s.Check.MaxWaiting) {
		stopWaiting()
	}
	return ctx, stopWaiting
}

// giveUpAfter is the longest that the request is kept waiting for the current provider, in all.
func (p *Patience) giveUpAfter() time.Duration {
	limit := p.snapshot.Check.GiveUpAfter
	return min(limit, cmp.Or(p.provider.Timeout(), limit))
}

// giveUpAt is when the request gets an error, if it has no token by then.
func (p *Patience) giveUpAt() time.Time {
	return exchange.Sooner(p.since.Add(p.giveUpAfter()), p.until)
}

func (p *Patience) clientAddress() netip.Addr {
	if !p.address.IsValid() {
		p.address = client.Address(p.request.Peer, p.request.Header["x-forwarded-for"], p.snapshot.Check.TrustedProxies)
	}
	return p.address
}
