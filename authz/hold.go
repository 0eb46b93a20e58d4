package authz

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/header"
	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
)

// holdWait is below the 10 s that Cilium gives an HTTP check.
const holdWait = 9 * time.Second

// HoldHandler serves /check and /forward-auth. It returns tokens, so only the gateway may reach it.
func (a *Authorizer) HoldHandler() http.Handler { return http.HandlerFunc(a.serveHold) }

func (a *Authorizer) serveHold(w http.ResponseWriter, req *http.Request) {
	r, waiting := NewRequest(req), Waiting{telemetry.HTTP, decideHTTPCheck, fitHTTPCheck}
	if r.path() == "/forward-auth" {
		waiting = Waiting{telemetry.ForwardAuth, decideForwardAuth, fitForwardAuth}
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

// decideHTTPCheck serves Envoy's HTTP check, which puts /check before the original target.
func decideHTTPCheck(ctx context.Context, s *snapshot, r *Request) Decision {
	if !match.UnderPrefix(r.path(), "/check") {
		return Decision{Reply: notFound()}
	}
	if r.Target = strings.TrimPrefix(r.Target, "/check"); !strings.HasPrefix(r.Target, "/") {
		r.Target = "/" + r.Target
	}
	return s.decide(r, s.holdPatience(ctx, r, holdWait))
}

func fitHTTPCheck(_ *Request, d Decision) Decision {
	switch {
	case len(d.Remove) > 0:
		// Envoy leaves a header that the answer does not mention in place, the caller's token included.
		d.Set = append(d.Set, Header{"x-envoy-auth-headers-to-remove", strings.Join(d.Remove, ",")})
	case d.Reply.Status == http.StatusOK:
		d.Reply = d.Reply.redirectToDocument()
	case d.Reply.Status >= http.StatusInternalServerError:
		d.Reply.Status = http.StatusTooManyRequests // Envoy turns a 5xx into an empty 403
	}
	return d
}

// decideForwardAuth serves Traefik, Caddy and nginx, which describe the request in headers.
func decideForwardAuth(ctx context.Context, s *snapshot, r *Request) Decision {
	r.Host, r.Target = r.Header["x-forwarded-host"], r.Header["x-forwarded-uri"]
	method := r.Header["x-forwarded-method"]
	if method == "" && !s.Routes.matchesMethods {
		method = r.Method
	}
	if r.Method = method; r.Host == "" || r.Target == "" || !header.IsToken(method) {
		return Decision{Reply: malformed("The proxy must send X-Forwarded-Host, X-Forwarded-Uri and X-Forwarded-Method, once each.")}
	}
	return s.decide(r, s.holdPatience(ctx, r, holdWait))
}

// fitForwardAuth keeps every 2xx for requests that are allowed, since these proxies read it so.
func fitForwardAuth(r *Request, d Decision) Decision {
	switch {
	case d.preflight:
		// The application gets the preflight, with no credential, and answers it.
		return Decision{Outcome: Allow, Route: d.Route, CORS: d.CORS}
	case d.Outcome == Allow:
		// These proxies remove each header that they are set to copy and do not find.
		for _, name := range []string{authorization, "cookie"} {
			if value := r.Header[name]; value != "" && !d.sets(name) && !slices.Contains(d.Remove, name) {
				d.Set = append(d.Set, Header{name, value})
			}
		}
	}
	return fitWithout2xx(r, d)
}
