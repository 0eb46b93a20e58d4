package authz

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/authz/internal/ticket"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

const (
	exchangePath = match.BridgePrefix + "/exchange"
	// roundTime is the longest that the slow path keeps a request, below the 15 s that Envoy gives a
	// route. Three rounds are four redirects, which is all that Java's client follows.
	roundTime = 9900 * time.Millisecond
	// minRoundTime is the least time that is worth another redirect.
	minRoundTime = time.Second
)

// redirectToSlowPath sends a pending request to the slow path, with t as its ticket.
func (s *snapshot) redirectToSlowPath(r *Request, p *Patience, t ticket.Ticket) Reply {
	t.Expires = time.Now().Add(ticket.TTL)
	query := s.tickets.Query(t, ticket.Progress{Waited: time.Since(p.since), Address: p.clientAddress()})
	return Reply{
		Status: s.redirectStatus(r.Method, t.BodyLength),
		Code:   "exchange_pending",
		Detail: "The token is being fetched. Follow the redirect, or send the request again.",
	}.With("Location", exchangePath+"?"+query)
}

// redirectStatus prefers 302, which more clients follow, wherever it can change nothing.
func (s *snapshot) redirectStatus(method string, bodyLength int64) int {
	if !s.Check.Always307 && bodyLength == 0 && (method == http.MethodGet || method == http.MethodHead) {
		return http.StatusFound
	}
	return http.StatusTemporaryRedirect
}

// serveSlowPath finishes what a Check could not wait for, and sends the client back.
func (a *Authorizer) serveSlowPath(w http.ResponseWriter, req *http.Request, r *Request) {
	t, progress, ticketErr := a.live.Load().tickets.OpenQuery(req.URL.Query())
	// From here on the request stands for the original, with the credential that was sent again.
	r.Target = t.Target

	decide := func(ctx context.Context, s *snapshot, r *Request) Decision {
		d, ok := s.checkTicket(r, t, ticketErr)
		if !ok {
			return d
		}
		if !t.DrainBody(w, req) {
			return d.denied(bodyLost())
		}
		return s.resume(ctx, r, t, progress)
	}
	ctx := trace.ContextWithRemoteSpanContext(req.Context(), t.Span)
	a.Answer(ctx, r, Waiting{protocol: telemetry.SlowPath, decide: decide}).Respond(w)
}

// checkTicket reports whether the ticket is this caller's. If not, the decision holds the reply.
func (s *snapshot) checkTicket(r *Request, t ticket.Ticket, ticketErr error) (d Decision, ok bool) {
	site, siteErr := s.Routes.sites.Find(r.Host)
	if siteErr == nil {
		d.CORS = site.corsHeaders(nil, r)
	}
	if ticketErr != nil {
		return d.denied(denialFor(ticketErr)), false
	}
	ticketHost, _ := host.Name(t.Host)
	if name, _ := host.Name(r.Host); name != ticketHost {
		return d.denied(ticketMismatch()), false
	}
	if siteErr != nil {
		return d.denied(denialFor(siteErr)), false
	}
	r.Host = t.Host

	rt, err := site.routeOf(r.routedMethod(), r, s.issuers)
	if err != nil {
		return d.denied(denialFor(err)), false
	}
	d.Route, d.CORS = rt.Name, site.corsHeaders(rt, r)
	if r.isPreflight() && rt.cors != nil {
		return d.answerPreflight(rt, r), false
	}
	if t.Expired() {
		return d.denied(ticketExpired(r.ReturnURL())), false
	}

	credential, _, problem := s.credential(rt, r)
	switch {
	case rt.isGap:
		return d.denied(routeInvalid()), false
	case problem != nil && problem.Status != http.StatusUnauthorized:
		return d.denied(*problem), false
	case credential == "" && rt.Login != nil && r.IsNavigation():
		reply := ticketMismatch()
		reply.Retry = r.ReturnURL()
		return d.denied(reply), false
	case credential == "":
		return d.denied(s.challenge(tokenMissing(), rt, r)), false
	case ticket.DigestOf(credential) != t.Credential:
		return d.denied(ticketMismatch()), false
	}
	return d, true
}

// resume waits one round for the decision. An allow becomes a redirect back, and its token stays here.
// A request that is still pending is sent round again.
func (s *snapshot) resume(ctx context.Context, r *Request, t ticket.Ticket, progress ticket.Progress) Decision {
	now := time.Now()
	end := now.Add(roundTime)
	p := &Patience{
		MinLife: cache.MinLife, ctx: ctx, snapshot: s, request: r, address: progress.Address,
		since: now.Add(-progress.Waited), providerUntil: end, storeUntil: end,
		redirected: true, lastRound: progress.Waited+roundTime+minRoundTime > s.Check.GiveUpAfter,
	}
	d := s.decide(r, p)

	reply := d.Reply
	switch d.Outcome {
	case Allow:
		reply = Reply{
			Status: s.redirectStatus(r.Method, t.BodyLength),
			Code:   "exchange_done",
			Detail: "The token is ready. Follow the redirect.",
		}.With("Location", r.ReturnURL())
	case Pending:
		reply = s.redirectToSlowPath(r, p, t)
	}
	reply.Retry = r.ReturnURL()
	return d.denied(reply)
}
