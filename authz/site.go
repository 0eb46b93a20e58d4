package authz

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

// site is the routes of one host pattern.
type site struct {
	routes []*route
	paths  match.Paths[*choice]
	// documents holds the choices that publish resource metadata, for any method.
	documents   match.Paths[*choice]
	readsMethod bool

	// guarded lists every spelling of the headers that carry a credential or an identity on any of the
	// routes. One application may serve them all, so no route lets a client's own value through. They are
	// listed, and not looked for in a request, because an HTTP check may not be shown every header.
	guarded func() []string
	// logins is distinctLogins. Like guarded, it is worked out at the first request.
	logins func() []*Login
}

func newSite() *site {
	s := &site{}
	s.guarded, s.logins = sync.OnceValue(s.guardedSpellings), sync.OnceValue(s.distinctLogins)
	return s
}

func (s *site) clone() *site {
	other := newSite()
	for _, rt := range s.routes {
		other.add(rt)
	}
	return other
}

// clash returns why rt cannot be added, or nil.
func (s *site) clash(rt *route) error {
	for _, c := range s.paths.Rivals(rt.rule) {
		if other, remedy := c.whyNot(rt); other != nil {
			return fmt.Errorf("route %q has the same host, pathPrefix and methods; %s", other.Name, remedy)
		}
	}
	return nil
}

func (s *site) add(rt *route) {
	s.routes = append(s.routes, rt)
	if rt.onlyGuards {
		return
	}
	c := &choice{}
	if rivals := s.paths.Rivals(rt.rule); len(rivals) > 0 && !rt.isGap {
		c = rivals[0]
	}
	c.add(rt)
	s.paths.Set(rt.rule, c)
	if rt.Metadata != nil {
		s.documents.Set(rt.rule.ForAnyMethod(), c)
	}
	s.readsMethod = s.readsMethod || len(rt.rule.Methods) > 0 || rt.allow != nil && rt.allow.Method
}

// routeOf returns the route of r, were its method this one. With an error it returns the likeliest, if any.
func (s *site) routeOf(method string, r *Request, issuers *issuerMemory) (*route, error) {
	c, err := s.paths.Find(method, r.path())
	switch {
	case c == nil:
		return nil, err
	case c.first.Outbound != r.Outbound:
		return nil, match.ErrNoRoute
	case err != nil:
		return c.first, err
	}
	return c.byRequest(r, issuers)
}

// pageAt returns the route that a browser gets at path, or nil.
func (s *site) pageAt(path string) *route {
	if c, err := s.paths.Find(http.MethodGet, path); err == nil {
		return c.first
	}
	return nil
}

func (s *site) guardedSpellings() (spellings []string) {
	for _, name := range guardedHeaders(s.routes) {
		spellings = append(spellings, header.Spellings(name)...)
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

// corsHeaders returns the headers for any response to r. With no route, as for an unreadable ticket,
// it takes any policy of the site that admits the origin, so that the page can read the denial.
func (s *site) corsHeaders(rt *route, r *Request) http.Header {
	origin := r.Header["origin"]
	if rt != nil {
		return rt.cors.Headers(origin)
	}
	for _, rt := range s.routes {
		if rt.cors.Allows(origin) {
			return rt.cors.Headers(origin)
		}
	}
	return nil
}
