package authz

import (
	"context"
	"net/http"
	"slices"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

const forwardAuthPath = "/forward-auth"

// forwardAuth serves Traefik, Caddy and nginx, which describe the request in the headers of req.
func forwardAuth(req *http.Request) Waiting {
	decide := func(ctx context.Context, s *snapshot, r *Request) Decision {
		if !s.readForwarded(r, req.Header) {
			return Decision{Reply: malformed("The proxy must send X-Forwarded-Host, X-Forwarded-Uri and X-Forwarded-Method, once each.")}
		}
		d := s.decide(r, s.holdPatience(ctx, r, holdWait))
		switch {
		case d.preflight:
			// Any 2xx allows, so the application gets the preflight, with no credential, and answers it.
			d = Decision{Outcome: Allow, Route: d.Route, CORS: d.CORS, Remove: s.Routes.guardedOn(r.Host)}
		case d.Outcome == Allow:
			d.passUnchanged(r, authorization, "cookie")
		}
		return d.deniedUnlessCopied(req.URL.Query().Get(copiesParam), d.forged(r)...)
	}
	return Waiting{telemetry.ForwardAuth, decide, fitWithout2xx}
}

// readForwarded makes r the request that the proxy describes, and reports whether that is unambiguous.
func (s *snapshot) readForwarded(r *Request, h http.Header) bool {
	host, target, method := h.Values("X-Forwarded-Host"), h.Values("X-Forwarded-Uri"), h.Values("X-Forwarded-Method")
	if r.Header["x-forwarded-method"] == "" && !s.Routes.matchesMethods {
		method = []string{r.Method}
	}
	if len(host) != 1 || len(target) != 1 || len(method) != 1 {
		return false
	}
	r.Host, r.Target, r.Method = host[0], target[0], method[0]
	return r.Host != "" && r.Target != "" && header.IsToken(r.Method)
}

// passUnchanged sets each header that is to stay as it is, since a proxy removes one that it copies
// and does not find.
func (d *Decision) passUnchanged(r *Request, names ...string) {
	for _, name := range names {
		if value := r.Header[name]; value != "" && !d.sets(name) && !slices.Contains(d.Remove, name) {
			d.Set = append(d.Set, Header{name, value})
		}
	}
}

// forged returns the headers to remove that the client did send. A proxy shows the bridge them all.
func (d *Decision) forged(r *Request) []string {
	return slices.DeleteFunc(slices.Clone(d.Remove), func(name string) bool {
		_, sent := r.Header[name]
		return !sent || name == "referer" // these proxies hand out no tickets
	})
}
