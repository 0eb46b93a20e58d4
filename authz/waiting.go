package authz

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/authz/internal/ticket"
)

const (
	// checkMargin is the part of the budget that is kept back by default. Envoy's clock also runs
	// while a Check and its answer are in queues that the bridge cannot see.
	checkMargin = 80 * time.Millisecond
	// minStoreWait is what even a late Check may spend on Redis. Without it, a gateway whose clock is
	// behind would have each replica redirect every token once.
	minStoreWait = 10 * time.Millisecond
)

// Waiting is a way to wait for a cold token: [Hold] or [Redirect]. The zero Waiting is Hold(0).
type Waiting struct {
	protocol telemetry.Protocol
	// decide waits, and gives a decision that is still pending its reply.
	decide func(context.Context, *snapshot, *Request) Decision
	// fit, if set, changes the decisions that the protocol cannot carry as they are.
	fit func(*Request, Decision) Decision
}

// Without2xx returns w for a gateway that reads any 2xx as an allow. The bridge's own 200, the
// resource metadata, becomes a redirect to the public handler, and its 204 for a preflight a 404.
func (w Waiting) Without2xx() Waiting {
	w.fit = fitWithout2xx
	return w
}

func fitWithout2xx(_ *Request, d Decision) Decision {
	switch {
	case d.Reply.Status == http.StatusOK:
		d.Reply = d.Reply.redirectToDocument()
	case d.Reply.Status/100 == 2:
		d.Reply = notFound()
	}
	return d
}

// Hold keeps a cold request waiting for up to limit, through any outage of its provider, and then
// answers 503. The exchange runs on, so a retry finds the token warm. Its protocol label is "http".
func Hold(limit time.Duration) Waiting {
	return Waiting{protocol: telemetry.HTTP, decide: func(ctx context.Context, s *snapshot, r *Request) Decision {
		return s.decide(r, s.holdPatience(ctx, r, limit))
	}}
}

func (s *snapshot) holdPatience(ctx context.Context, r *Request, limit time.Duration) *Patience {
	now := time.Now()
	end := now.Add(limit)
	return &Patience{
		ctx: ctx, snapshot: s, request: r, since: now, providerUntil: end, storeUntil: end,
		until: now.Add(max(limit, holdWait)), // a caller that waits less is going to ask again
	}
}

// Redirect answers within [CheckConfig.Budget], and sends a request that is still cold to the slow
// path, which [Authorizer.PublicHandler] must serve on the same origin. received is when the gateway
// began the request, from which the budget counts; zero means now. Its protocol label is "grpc".
func Redirect(received time.Time) Waiting {
	return Waiting{protocol: telemetry.GRPC, decide: func(ctx context.Context, s *snapshot, r *Request) Decision {
		p := s.checkPatience(ctx, r, received)
		d := s.decide(r, p)
		if d.Outcome != Pending {
			return d
		}
		if why := r.whyNoRedirect(); why != "" {
			remedy := "use hold mode"
			if r.Outbound {
				remedy = "raise check.budget and Envoy's timeout"
			}
			d.Reply.Cause = cmp.Or(d.Reply.Cause, why+" cannot be redirected; "+remedy)
			return d
		}
		length, _ := r.bodyLength()
		d.Reply = s.redirectToSlowPath(r, p, ticket.Ticket{
			Host: r.Host, Target: r.Target, BodyLength: length, Credential: ticket.DigestOf(d.credential),
			Span: trace.SpanContextFromContext(ctx),
		})
		return d
	}}
}

// checkPatience counts from when the gateway received the request, so that time spent in queues
// shortens the wait.
func (s *snapshot) checkPatience(ctx context.Context, r *Request, received time.Time) *Patience {
	s.lag.Watch()
	c, now := &s.Check, time.Now()
	budget := c.Budget
	if deadline, ok := ctx.Deadline(); ok {
		budget = min(budget, deadline.Sub(now))
	}
	wait, usable, lagMargin := s.checkWait(budget)
	if lagMargin > 0 && r.whyNoRedirect() != "" {
		usable = wait // cutting its wait for Redis short would lose it for certain
	}

	var queued time.Duration
	if !received.IsZero() {
		queued = min(max(now.Sub(received), 0), c.Budget)
	}
	return &Patience{
		ctx: ctx, snapshot: s, request: r, since: now, isCheck: true, lagMargin: lagMargin, queued: queued,
		providerUntil: now.Add(wait - queued),
		storeUntil:    now.Add(max(usable-queued, min(minStoreWait, budget/4))),
	}
}

// checkWait divides a budget. wait is for the provider and usable for Redis. If the process's timers
// are late, usable is that much shorter, and lagMargin says how much shorter wait should be.
func (s *snapshot) checkWait(budget time.Duration) (wait, usable, lagMargin time.Duration) {
	margin := min(checkMargin, s.Check.Budget-*s.Check.Wait)
	wait = min(*s.Check.Wait, budget-margin)
	// Half of the margin is for the answer to travel, and the other half may go to a late timer.
	usable = budget - max(margin, margin/2+s.lag.Worst())
	return wait, usable, max(wait-usable, 0)
}
