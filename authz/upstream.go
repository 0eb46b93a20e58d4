package authz

import (
	"net/http"
	"strings"

	"github.com/authzbridge/authzbridge/authz/internal/header"
	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// maxClaimBytes keeps copied claims clear of the gateway's limit on headers, past which it answers
// an empty 500.
const maxClaimBytes = 16 << 10

// setHeaders works out how an allowed request must change on its way to the application.
func (s *snapshot) setHeaders(d Decision, site *site, rt *route, r *Request, g Grant) Decision {
	if g.Token != "" {
		value := g.Token
		if rt.TokenHeader == authorization {
			value = "Bearer " + value
		}
		d.Set = append(d.Set, Header{rt.TokenHeader, value})
	}
	if len(rt.claimHeaders) > 0 {
		headers, problem := rt.copyClaims(g)
		if problem != nil {
			return d.denied(*problem)
		}
		d.Set = append(d.Set, headers...)
	}
	s.removeUntrusted(&d, site, r, rt.KeepAuthorization)
	return d
}

// removeUntrusted removes what the client sent that the application must not see, or must not trust.
func (s *snapshot) removeUntrusted(d *Decision, site *site, r *Request, keepAuthorization bool) {
	for _, name := range site.guarded {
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

// copyClaims trusts the issued token, which came straight from the provider, and then the verified
// identity. It never reads an unverified subject.
func (rt *route) copyClaims(g Grant) ([]Header, *Reply) {
	issued, identity := claims.Of(g.Token), claims.Of(g.Identity)
	var headers []Header
	size := 0
	for _, h := range rt.claimHeaders {
		values := issued.Values(h.Value)
		if len(values) == 0 {
			values = identity.Values(h.Value)
		}
		for i, value := range values {
			values[i] = header.Escape(value)
		}
		if value := strings.Join(values, ","); value != "" {
			headers = append(headers, Header{h.Name, value})
			size += len(value)
		}
	}
	if size > maxClaimBytes {
		return nil, &Reply{Status: http.StatusBadGateway, Code: "claims_too_large",
			Detail: "The caller's claims are over 16 KiB, too large to pass on.", Cause: "see claimHeaders"}
	}
	return headers, nil
}
