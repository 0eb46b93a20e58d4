package authz

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Claims come from two places, which are kept apart. The caller's are those of a validated token, or
// of a session. The issued ones are those of the token that the application gets. Where there are the
// caller's, only those decide who is let in, since a provider may issue a scope that the caller lacks.

// maxClaimBytes keeps copied claims clear of the gateway's limit on headers, past which it answers
// an empty 500.
const maxClaimBytes = 16 << 10

// decidingClaims lists the claims that can keep a caller out.
func (rt *route) decidingClaims() []string {
	names := slices.Collect(maps.Keys(rt.RequiredClaims))
	if rt.allow != nil {
		names = append(names, rt.allow.Claims...)
	}
	return names
}

// claimNames lists the claims that the route names.
func (rt *route) claimNames() []string {
	return slices.AppendSeq(rt.decidingClaims(), maps.Values(rt.ClaimHeaders))
}

func (rt *route) readsClaims() bool {
	return len(rt.RequiredClaims)+len(rt.claimHeaders) > 0 || rt.allow != nil && rt.allow.AnyClaim
}

// callerClaims parses what is trusted of a verified subject. A session's access token and userinfo
// count too, as they came straight from the provider.
func callerClaims(subject Grant) claims.Sources {
	if subject.Token == subject.Identity {
		return claims.Sources{claims.Of(subject.Identity)}
	}
	return sessionClaims(subject)
}

func issuedClaims(g Grant) claims.Sources {
	return claims.Sources{claims.Of(g.Token), claims.Parse(g.issuedClaims)}
}

func sessionClaims(session Grant) claims.Sources {
	return claims.Sources{claims.Of(session.Identity), claims.Of(session.Token), claims.Parse(session.UserInfo)}
}

// checkClaims returns the denial for a caller who lacks a required claim, or nil.
func (s *snapshot) checkClaims(rt *route, caller claims.Sources) *Reply {
	var lacking []string
	for name, wanted := range rt.RequiredClaims {
		have := caller.Values(name)
		if isScopeClaim(name) {
			have = strings.Fields(strings.Join(have, " "))
		}
		if len(have) == 0 || slices.ContainsFunc(wanted, func(value string) bool { return !slices.Contains(have, value) }) {
			lacking = append(lacking, name)
			s.reportIfAbsent(rt, name, caller)
		}
	}
	if len(lacking) == 0 {
		return nil
	}

	slices.Sort(lacking)
	reply := forbidden("claim_missing", "The caller lacks a claim that this route requires.").Because("claim " + strings.Join(lacking, ", "))
	// Asking for more scopes is worth the client's while only if nothing else is lacking.
	if rt.scopeChallenge != "" && !slices.ContainsFunc(lacking, func(name string) bool { return !isScopeClaim(name) }) {
		reply = reply.With("WWW-Authenticate", `Bearer error="insufficient_scope"`)
	}
	return &reply
}

func isScopeClaim(name string) bool { return name == "scope" || name == "scp" }

// claimHeaders reads the issued claims first, and then the caller's.
func (s *snapshot) claimHeaders(rt *route, g Grant) ([]Header, *Reply) {
	sources := g.caller
	if g.Identity != "" && g.Token != g.Identity && !rt.LendsOwnToken() { // otherwise they are the same, or not about the caller
		sources = append(issuedClaims(g), g.caller...)
	}
	var headers []Header
	size := 0
	for _, h := range rt.claimHeaders {
		values := sources.Values(h.Value)
		for i, value := range values {
			values[i] = header.Escape(value)
		}
		if value := strings.Join(values, ","); value != "" {
			headers = append(headers, Header{h.Name, value})
			size += len(value)
		} else {
			s.reportIfAbsent(rt, h.Value, sources)
		}
	}
	if size > maxClaimBytes {
		return nil, &Reply{Status: http.StatusBadGateway, Code: "claims_too_large",
			Detail: "The caller's claims are over 16 KiB, too large to pass on.", Cause: "see claimHeaders"}
	}
	return headers, nil
}

// reportIfAbsent warns, once for each route and claim, of a name that may be mistyped or never issued.
func (s *snapshot) reportIfAbsent(rt *route, name string, sources claims.Sources) {
	if _, reported := rt.reportedClaims.Load(name); reported || sources.Has(name) {
		return
	}
	if _, reported := rt.reportedClaims.LoadOrStore(name, true); !reported {
		s.telemetry.ClaimAbsent(rt.Name, name, sources.Names())
	}
}
