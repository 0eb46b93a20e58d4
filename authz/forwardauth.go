package authz

import (
	"context"
	"net/http"
	"slices"
	"strings"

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
		d, copies := s.decide(r, s.holdPatience(ctx, r, holdWait)), req.URL.Query().Get(copiesParam)
		switch {
		case d.preflight:
			// Any 2xx allows, so the application gets the preflight, with no credential, and answers it.
			d = Decision{Outcome: Allow, Route: d.Route, CORS: d.CORS, Remove: s.Routes.guardedOn(r.Host)}
		case d.Outcome == Allow:
			d.passUnchanged(r, append(s.Routes.teamHeadersIn(copies), authorization, "cookie")...)
		}
		return d.deniedUnlessCopied(copies, d.forged(r)...)
	}
	return Waiting{telemetry.ForwardAuth, decide, fitWithout2xx}
}

// readForwarded makes r the request that the proxy describes, and reports whether that is unambiguous.
func (s *snapshot) readForwarded(r *Request, h http.Header) bool {
	host, target, method := h.Values("X-Forwarded-Host"), h.Values("X-Forwarded-Uri"), h.Values("X-Forwarded-Method")
	if len(host) != 1 || len(target) != 1 {
		return false
	}
	if site, err := s.Routes.sites.Find(host[0]); r.Header["x-forwarded-method"] == "" && (err != nil || !site.readsMethod) {
		method = []string{r.Method}
	}
	if len(method) != 1 {
		return false
	}
	r.Host, r.Target, r.Method = host[0], target[0], method[0]
	return r.Host != "" && r.Target != "" && header.IsToken(r.Method)
}

// teamHeadersIn returns the headers in a proxy's list that are there for a team. The proxy has one list
// for all hosts, and one team's claim header must take nothing from another's requests.
func (t *Table) teamHeadersIn(copies string) []string {
	if t.commonHeaders == nil {
		return nil
	}
	return slices.DeleteFunc(strings.Split(strings.ToLower(copies), ","), func(name string) bool {
		return slices.ContainsFunc(t.commonHeaders, func(common string) bool { return header.ReadAlike(name, common) })
	})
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
