package authz

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
)

// holdWait is below the 10 s that Cilium gives an HTTP check.
const holdWait = 9 * time.Second

// HoldHandler serves /check and /forward-auth. It returns tokens, so only the gateway may reach it.
func (a *Authorizer) HoldHandler() http.Handler { return http.HandlerFunc(a.serveHold) }

func (a *Authorizer) serveHold(w http.ResponseWriter, req *http.Request) {
	r, waiting := NewRequest(req), Waiting{telemetry.HTTP, decideHTTPCheck, fitHTTPCheck}
	if r.path() == forwardAuthPath {
		waiting = forwardAuth(req)
	}
	answer := a.Answer(req.Context(), r, waiting)
	if !answer.Allowed {
		answer.Respond(w)
		return
	}
	maps.Copy(w.Header(), answer.Header)
	for _, h := range answer.Set {
		w.Header().Set(h.Name, h.Value)
	}
	w.Header()["Date"] = nil // a gateway that copies every header would pass it on
	w.WriteHeader(http.StatusOK)
}

// decideHTTPCheck serves Envoy's HTTP check, which puts /check or /check;authzbridge-copies=LIST before
// the original target.
func decideHTTPCheck(ctx context.Context, s *snapshot, r *Request) Decision {
	segment, _, _ := strings.Cut(strings.TrimPrefix(r.path(), "/"), "/")
	endpoint, copies, _ := strings.Cut("/"+segment, ";"+copiesParam+"=")
	if endpoint != "/check" {
		return Decision{Reply: notFound()}
	}
	r.Target = "/" + strings.TrimPrefix(strings.TrimPrefix(r.Target, "/"+segment), "/")
	return s.decide(r, s.holdPatience(ctx, r, holdWait)).deniedUnlessCopied(copies)
}

func fitHTTPCheck(_ *Request, d Decision) Decision {
	switch {
	case d.Outcome == Allow:
		// Envoy leaves a header that the answer does not mention in place, the caller's token included. The
		// CORS headers are for the response, but a gateway that copies every header puts them on the request.
		if remove := slices.AppendSeq(d.Remove, maps.Keys(d.CORS)); len(remove) > 0 {
			d.Set = append(d.Set, Header{"x-envoy-auth-headers-to-remove", strings.ToLower(strings.Join(remove, ","))})
		}
	case d.Reply.Status == http.StatusOK:
		d.Reply = d.Reply.redirectToDocument()
	case d.Reply.Status >= http.StatusInternalServerError:
		d.Reply.Status = http.StatusTooManyRequests // Envoy turns a 5xx into an empty 403
	}
	return d
}
