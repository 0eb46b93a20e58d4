package authz

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// needsChallenge reports whether a denial asks the client for another token.
func (p Reply) needsChallenge() bool {
	return p.Status == http.StatusUnauthorized || p.Header.Get("WWW-Authenticate") != ""
}

// claimsChallenge returns the claims that the provider wants of the caller's next token, if it named any.
func (p Reply) claimsChallenge() string {
	if p.failure == nil {
		return ""
	}
	return p.failure.Challenge
}

// challenge completes a denial's WWW-Authenticate header with what a client needs to get the right
// token: the scopes to ask for (RFC 6750 section 3), and where to ask (RFC 9728 section 5.1).
func (s *snapshot) challenge(reply Reply, rt *route, r *Request) Reply {
	value := cmp.Or(reply.Header.Get("WWW-Authenticate"), "Bearer")
	add := func(name, text string) {
		if value != "Bearer" {
			value += ","
		}
		value += " " + name + `="` + strings.NewReplacer(`"`, "%22", `\`, "%5C").Replace(text) + `"`
	}
	if reply.claimsChallenge() != "" && rt.Exchange != nil {
		if address := rt.Exchange.Client().Known().AuthorizationEndpoint; address != "" {
			add("authorization_uri", address)
		}
	}
	if rt.scopeChallenge != "" {
		add("scope", rt.scopeChallenge)
	}
	if rt.Metadata != nil {
		add("resource_metadata", s.visit(r).Origin()+bridgeMetadataPath+rt.rule.PathPrefix)
	}
	reply.Header = reply.Header.Clone()
	reply.Header.Del("WWW-Authenticate")
	return reply.With("WWW-Authenticate", value)
}

// scopesToAskFor returns the scopes that a route requires of a bearer token, as a challenge lists them.
// It leaves out any that RFC 6749 section 3.3 does not allow, since no client could ask for it.
func (rt *route) scopesToAskFor() string {
	if !rt.takesBearer() {
		return ""
	}
	scopes := slices.Concat(rt.RequiredClaims["scope"], rt.RequiredClaims["scp"])
	scopes = slices.DeleteFunc(scopes, func(scope string) bool {
		return strings.ContainsFunc(scope, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' })
	})
	return strings.Join(scopes, " ")
}
