package authz

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

var errUnknownIssuer = errors.New("the token's iss is not that of any route for this host and path")

// choice is the routes for one host, prefix and set of methods. If there are several, each validates the
// tokens of other issuers. A token's "iss" picks one, which then verifies the token as it would any.
type choice struct {
	routes []*route
	// first serves a request that has no token.
	first    *route
	byIssuer map[string]*route // nil while there is one route
}

// whyNot returns the route that keeps rt out of c, if one does, and what to do about that.
func (c *choice) whyNot(rt *route) (other *route, remedy string) {
	switch first := c.first; {
	case first.Verifier == nil || rt.Verifier == nil || first.Outbound != rt.Outbound:
		return first, "change or remove one"
	case !first.rule.SamePlace(rt.rule) || first.CredentialHeader != rt.CredentialHeader:
		return first, "routes that differ by issuer need the same pathPrefix, methods and credentialHeader"
	case first.Login != nil && rt.Login != nil:
		return first, "of the routes that differ by issuer, only one can have login"
	}
	for _, issuer := range rt.issuers() {
		if other = c.byIssuer[issuer]; slices.Contains(c.first.issuers(), issuer) {
			other = c.first
		}
		if other != nil {
			return other, "change or remove one, or give each its own validate.issuer"
		}
	}
	return nil, ""
}

func (c *choice) add(rt *route) {
	if c.first != nil && c.byIssuer == nil {
		c.byIssuer = map[string]*route{}
		c.index(c.first)
	}
	if c.byIssuer != nil {
		c.index(rt)
	}
	if c.routes = append(c.routes, rt); c.first == nil || helpsMoreWithoutToken(rt, c.first) {
		c.first = rt
	}
}

func (c *choice) index(rt *route) {
	for _, issuer := range rt.issuers() {
		c.byIssuer[issuer] = rt
	}
}

// helpsMoreWithoutToken prefers a route that starts a login, and then one that says where to get a token.
func helpsMoreWithoutToken(a, b *route) bool {
	rank := func(rt *route) int {
		return slices.Index([]bool{rt.Login != nil, rt.Metadata != nil, true}, true)
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) < 0
}

// byRequest returns the route for r. With an error it returns the first.
func (c *choice) byRequest(r *Request, issuers *issuerMemory) (*route, error) {
	if c.byIssuer == nil {
		return c.first, nil
	}
	token, _ := bearerToken(c.first.CredentialHeader, r.Header[c.first.CredentialHeader]) // the route reports a bad one
	if token == "" && r.isPreflight() {
		if i := slices.IndexFunc(c.routes, func(rt *route) bool { return rt.cors.Allows(r.Header["origin"]) }); i >= 0 {
			return c.routes[i], nil
		}
	}
	return c.byToken(token, issuers)
}

func (c *choice) byToken(token string, issuers *issuerMemory) (*route, error) {
	if c.byIssuer == nil || token == "" {
		return c.first, nil
	}
	if rt := issuers.routeOf(token, c.byIssuer); rt != nil {
		return rt, nil
	}
	return c.first, errUnknownIssuer
}

func (rt *route) issuers() []string {
	issuers := rt.Verifier.Issuers()
	for i, issuer := range issuers {
		issuers[i] = issuerKey(issuer)
	}
	return issuers
}
