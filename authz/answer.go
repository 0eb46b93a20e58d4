package authz

import (
	"context"
	"maps"
	"net/http"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/internal/base/bug"
)

// Answer is what an adapter does with a request: pass it on changed, or send the client a response.
type Answer struct {
	// Allowed says that the request goes to the application, once the headers in Set have replaced its
	// own and those in Remove are gone. No name is in both.
	Allowed bool
	Set     []Header
	Remove  []string

	// Status, Header and Body are the response to a request that is not allowed. For one that is,
	// Header holds what to add to the application's response.
	//
	// Status is a 2xx when the bridge itself serves the request, as it does a CORS preflight. If the
	// gateway would read that as an allow, use [Waiting.Without2xx].
	Status int
	Header http.Header
	Body   []byte

	// Route is the name of the route that matched, if one did.
	Route string
	// Caller is set only with [Options.Audit] or [CheckConfig.Metadata].
	Caller Caller

	pending bool
	// facts are the dynamic metadata of a Check.
	facts []telemetry.Fact
}

// Answer decides r, waiting for a cold token as w says, and logs, counts and traces the result. It is
// the entry point of every adapter.
func (a *Authorizer) Answer(ctx context.Context, r *Request, w Waiting) Answer {
	ctx, call := a.telemetry.Begin(ctx, w.protocol, r.Header)
	d := a.decideOrDeny(ctx, r, w)
	if w.fit != nil {
		d = w.fit(r, d)
	}

	s := a.live.Load()
	answer := Answer{Allowed: d.Outcome == Allow, Route: d.Route, Caller: d.caller, pending: d.Outcome == Pending}
	if answer.Allowed {
		answer.Set, answer.Remove, answer.Header = d.Set, d.Remove, d.CORS
	} else {
		answer.Status = d.Reply.Status
		answer.Header, answer.Body = d.render(s.Routes, r)
	}
	result := d.result(r)
	if w.protocol == telemetry.GRPC && s.namesCallers() {
		answer.facts = result.Facts()
	}
	a.telemetry.End(ctx, call, result)
	return answer
}

// decideOrDeny keeps a bug from becoming a protocol error, which a gateway shows as an empty 403.
func (a *Authorizer) decideOrDeny(ctx context.Context, r *Request, w Waiting) (d Decision) {
	defer func() {
		if value := recover(); value != nil {
			d = Decision{Reply: internalError(bug.Recovered(value).Error())}
		}
	}()
	if isOverloaded(ctx) {
		return Decision{Reply: bridgeOverloaded()}
	}
	if w.decide == nil {
		w = Hold(0)
	}
	return w.decide(ctx, a.live.Load(), r)
}

// Respond sends the response of an answer that is not Allowed. It must not be called on one that is.
func (a Answer) Respond(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.Header)
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body) // the client has gone
}
