package authz

import (
	"strings"

	"github.com/authzbridge/authzbridge/authz/internal/match"
)

// setHeaders works out how an allowed request must change on its way to the application.
func (s *snapshot) setHeaders(d Decision, site *site, rt *route, r *Request, g Grant) Decision {
	if len(rt.claimHeaders) > 0 {
		d.Set = make([]Header, 0, 2+len(rt.claimHeaders)) // with the two tokens
	}
	switch {
	case rt.Exchange == nil && rt.Verifier != nil && !d.isSession: // the token is the caller's own
		if rt.KeepAuthorization {
			d.Set = append(d.Set, Header{rt.CredentialHeader, r.Header[rt.CredentialHeader]})
		}
	case g.Token != "":
		value := g.Token
		if rt.TokenHeader == authorization {
			value = "Bearer " + value
		}
		d.Set = append(d.Set, Header{rt.TokenHeader, value})
	}
	// A bearer token's Identity is the caller's own credential, and a session's is its ID token.
	if rt.idTokenHeader != "" && g.Identity != d.credential && g.Identity != "" {
		d.Set = append(d.Set, Header{rt.idTokenHeader, g.Identity})
	}
	if len(rt.claimHeaders) > 0 {
		headers := s.claimHeadersFor(rt, g)
		if headers.problem != nil {
			return d.denied(*headers.problem)
		}
		d.Set = append(d.Set, headers.set...)
	}
	s.removeUntrusted(&d, site, r, rt.KeepAuthorization)
	return d
}

// removeUntrusted removes what the client sent that the application must not see, or must not trust.
func (s *snapshot) removeUntrusted(d *Decision, site *site, r *Request, keepAuthorization bool) {
	for _, name := range site.guarded() {
		if !d.sets(name) && (name != authorization || !keepAuthorization) {
			d.Remove = append(d.Remove, name)
		}
	}
	// Go's client names the slow path, ticket and all, as its referrer.
	if strings.Contains(r.Header["referer"], match.BridgePrefix+"/") {
		d.Remove = append(d.Remove, "referer")
	}
	if cookies := r.Header["cookie"]; cookies != "" && s.sessions != nil {
		switch rest := s.sessions.StripCookies(cookies); rest {
		case cookies:
		case "":
			d.Remove = append(d.Remove, "cookie")
		default:
			d.Set = append(d.Set, Header{"cookie", rest})
		}
	}
}
