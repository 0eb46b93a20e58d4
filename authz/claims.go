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
	return len(rt.RequiredClaims)+len(rt.claimHeaders) > 0 || rt.allow != nil && rt.allow.AnyClaim()
}

// sessionDocuments include a session's access token and userinfo, as they came straight from the provider.
func sessionDocuments(session Grant) documents {
	return documents{[2]string{session.Identity, session.Token}, session.UserInfo}
}

func issuedDocuments(g Grant) documents { return documents{[2]string{g.Token}, g.issuedClaims} }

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

// claimHeaders are a caller's headers, for as long as the application gets the token whose digest is issued.
type claimHeaders struct {
	issued  digest
	set     []Header
	problem *Reply
	size    int
}

// claimHeadersFor reads the issued claims first, and then the caller's.
func (s *snapshot) claimHeadersFor(rt *route, g Grant) *claimHeaders {
	var issued documents
	var sum digest
	if g.Identity != "" && g.Token != g.Identity && !rt.LendsOwnToken() { // otherwise they are the caller's, or not about the caller
		issued = issuedDocuments(g)
	}
	if issued.tokens[0] != "" && rt.Exchange != nil { // a session gets a new profile with each new token
		sum = issued.digest()
	}
	if known := g.caller.headers; known != nil && known.issued == sum {
		return known
	}
	withHeaders := *g.caller
	withHeaders.headers = s.readClaimHeaders(rt, append(issued.parse(), g.trusted.parse()...))
	withHeaders.headers.issued = sum
	return s.remember(&withHeaders).headers
}

func (s *snapshot) readClaimHeaders(rt *route, sources claims.Sources) *claimHeaders {
	headers, valueBytes := &claimHeaders{}, 0
	for _, h := range rt.claimHeaders {
		values := sources.Values(h.Value)
		for i, value := range values {
			values[i] = header.Escape(value)
		}
		if value := strings.Join(values, ","); value != "" {
			headers.set, valueBytes = append(headers.set, Header{h.Name, value}), valueBytes+len(value)
		} else {
			s.reportIfAbsent(rt, h.Value, sources)
		}
	}
	if valueBytes > maxClaimBytes {
		return &claimHeaders{problem: &Reply{Status: http.StatusBadGateway, Code: "claims_too_large",
			Detail: "The caller's claims are over 16 KiB, too large to pass on.", Cause: "see claimHeaders"}}
	}
	headers.size = valueBytes + 64*len(headers.set)
	return headers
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
