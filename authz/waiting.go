package authz

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/authz/internal/ticket"
)

// maxBodyBytes is the largest body that is redirected.
const maxBodyBytes = 64 << 20

// Waiting is a way to wait for a cold token: [Hold] or [Redirect]. The zero Waiting is Hold(0).
type Waiting struct {
	protocol telemetry.Protocol
	// decide waits, and gives a decision that is still pending its reply.
	decide func(context.Context, *snapshot, *Request) Decision
	// fit, if set, changes the decisions that the protocol cannot carry as they are.
	fit func(*Request, Decision) Decision
}

// Hold keeps a cold request waiting for up to limit, and then answers 503. The exchange runs on, so a
// retry finds the token warm.
func Hold(limit time.Duration) Waiting {
	return Waiting{protocol: telemetry.HTTP, decide: func(ctx context.Context, s *snapshot, r *Request) Decision {
		return s.hold(ctx, r, limit)
	}}
}

func (s *snapshot) hold(ctx context.Context, r *Request, limit time.Duration) Decision {
	d := s.decide(r, patienceFor(ctx, limit))
	if d.Outcome == Pending {
		d.Reply = stillPending()
	}
	return d
}

// Redirect answers within [CheckConfig.Budget], and sends a request that is still cold to the slow
// path, which [Authorizer.PublicHandler] must serve on the same origin. received is when the gateway
// began the request, from which the budget counts; zero means now.
func Redirect(received time.Time) Waiting {
	return Waiting{protocol: telemetry.GRPC, decide: func(ctx context.Context, s *snapshot, r *Request) Decision {
		d := s.decide(r, s.checkPatience(ctx, received))
		if d.Outcome == Pending {
			d.Reply = s.redirectToSlowPath(ctx, r, d.credential)
		}
		return d
	}}
}

// redirectToSlowPath answers 503 instead if the request would not survive a redirect.
func (s *snapshot) redirectToSlowPath(ctx context.Context, r *Request, credential string) Reply {
	length, known := r.bodyLength()
	switch {
	case r.isGRPC():
		return stillPending().Because("a gRPC call cannot be redirected; use hold mode")
	case r.Header["upgrade"] != "" || r.Method == http.MethodConnect:
		return stillPending().Because("an upgrade cannot be redirected; use hold mode")
	case !known:
		return stillPending().Because("a body of unknown length cannot be redirected; use hold mode")
	case length > maxBodyBytes:
		return stillPending().Because("a body over 64 MiB cannot be redirected; use hold mode")
	}

	t := ticket.Ticket{
		Host: r.Host, Target: r.Target, BodyLength: length, Credential: ticket.DigestOf(credential),
		Expires: time.Now().Add(ticket.TTL), Span: trace.SpanContextFromContext(ctx),
	}
	return Reply{
		Status: s.redirectStatus(r.Method, length),
		Code:   "exchange_pending",
		Detail: "The token is being fetched. Follow the redirect, or send the request again.",
	}.With("Location", exchangePath+"?t="+s.tickets.Seal(t))
}

// redirectStatus prefers 302, which more clients follow, wherever it can change nothing.
func (s *snapshot) redirectStatus(method string, bodyLength int64) int {
	if !s.Check.Always307 && bodyLength == 0 && (method == http.MethodGet || method == http.MethodHead) {
		return http.StatusFound
	}
	return http.StatusTemporaryRedirect
}
