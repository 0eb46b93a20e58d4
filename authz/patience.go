package authz

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// checkMargin is the part of the budget that is kept back by default. Envoy's clock also runs
	// while a Check and its answer are in queues that the bridge cannot see.
	checkMargin = 80 * time.Millisecond
	// minStoreWait is what even a late Check may spend on Redis. Without it, a gateway whose clock is
	// behind would have each replica redirect every token once.
	minStoreWait = 10 * time.Millisecond
)

// Patience is how long one decision may wait. The zero Patience waits for nothing. It makes contexts
// only when asked, so a warm request pays for no timer.
type Patience struct {
	// MinLife is how long a token must still live to be of use to this request.
	MinLife time.Duration

	ctx context.Context
	// provider and store end the two waits. A caller that can wait no longer for a provider may still
	// have time to ask Redis. Without that, a client would be redirected once by every replica.
	provider, store time.Time
	// waiting, if set, counts those who wait for a provider, up to maxWaiting.
	waiting    *atomic.Int64
	maxWaiting int
}

func patienceFor(ctx context.Context, wait time.Duration) *Patience {
	deadline := time.Now().Add(wait)
	return &Patience{ctx: ctx, provider: deadline, store: deadline}
}

// checkPatience counts from when the gateway received the request, so that time spent in queues
// shortens the wait.
func (s *snapshot) checkPatience(ctx context.Context, received time.Time) *Patience {
	c, now := &s.Check, time.Now()
	budget := c.Budget
	if deadline, ok := ctx.Deadline(); ok {
		budget = min(budget, deadline.Sub(now))
	}
	usable := budget - min(checkMargin, c.Budget-*c.Wait)

	var queued time.Duration
	if !received.IsZero() {
		queued = min(max(now.Sub(received), 0), c.Budget)
	}
	return &Patience{
		ctx:      ctx,
		provider: now.Add(min(*c.Wait, usable) - queued),
		store:    now.Add(max(usable-queued, min(minStoreWait, budget/4))),
		waiting:  &s.waiting, maxWaiting: c.MaxWaiting,
	}
}

// Context returns the request's context, for work that detaches from it.
func (p *Patience) Context() context.Context {
	if p.ctx == nil {
		return context.Background()
	}
	return p.ctx
}

// ForProvider returns a context that ends when the wait for an identity provider must. That is at
// once if too many are waiting already.
func (p *Patience) ForProvider() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(p.Context(), p.provider)
	if p.waiting == nil {
		return ctx, cancel
	}
	stopWaiting := sync.OnceFunc(func() { cancel(); p.waiting.Add(-1) })
	if p.waiting.Add(1) > int64(p.maxWaiting) {
		stopWaiting()
	}
	return ctx, stopWaiting
}

// ForStore returns a context that ends when the wait for Redis must.
func (p *Patience) ForStore() (context.Context, context.CancelFunc) {
	return context.WithDeadline(p.Context(), p.store)
}
