package authz

import (
	"strings"

	"github.com/authzbridge/authzbridge/authz/internal/allow"
	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// checkRule returns the denial for a request that the route's rule does not allow, or nil.
func (s *snapshot) checkRule(rt *route, r *Request, g Grant, p *Patience) *Reply {
	// The rule is about requests that reach the application, which otherRequest never does. One on the slow
	// path may have other headers than the original, which is checked on its return.
	if rt.allow == nil || p.otherRequest || p.redirected && len(rt.allow.Headers) > 0 {
		return nil
	}
	shown := allow.Request{Method: strings.ToUpper(r.Method), Header: r.Header}
	shown.Host, _ = host.Name(r.Host) // it has a site
	if rt.allow.Path {
		shown.Paths = match.Readings(r.path())
	}
	var caller claims.Object
	if g.caller != nil {
		caller = g.caller.ruleClaims
	}
	err := rt.allow.Check(shown, caller)
	if err == nil {
		return nil
	}
	sources := g.trusted.parse()
	for _, name := range rt.allow.Claims {
		s.reportIfAbsent(rt, name, sources)
	}
	return new(forbidden("rule_denied", "The route's rule does not allow this request.").Because(err.Error()))
}
