package authz

import (
	"context"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Table is a compiled set of routes. It never changes.
type Table struct {
	sites map[string]*site // by hostPattern
	// scopes holds a route for each distinct exchange.
	scopes map[cache.Scope]*route

	verifiers []*exchange.Verifier

	hasLogin, matchesMethods bool
}

// site is the routes of one host pattern.
type site struct {
	routes      []*route
	raw, normal prefixIndex
	// guarded lists the headers that carry a credential or an identity on any of the routes. One
	// application may serve them all, so no route lets a client's own value through.
	guarded []string
}

// prefixIndex finds routes by path prefix, in time that does not grow with their number.
type prefixIndex struct {
	routes  map[string][]*route
	longest int
}

// Compile checks routes and builds their table. It reports every problem, by configuration key.
func Compile(routes []Route) (*Table, error) {
	var errs field.Errors
	t := &Table{sites: map[string]*site{}, scopes: map[cache.Scope]*route{}}
	names := map[string]bool{}
	for i, r := range routes {
		path := field.Index("routes", i)
		if names[r.Name] && r.Name != "" {
			errs.Add(path+".name", "another route is called %q; rename one", r.Name)
		}
		names[r.Name] = true

		rt, err := compileRoute(r)
		if err == nil {
			err = t.add(rt)
		}
		errs.Nest(path, err)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return t, nil
}

func (t *Table) add(rt *route) error {
	var errs field.Errors
	forms, _ := normalForms(rt.PathPrefix) // compileRoute has checked it
	for _, host := range rt.Hosts {
		s := t.sites[host]
		if s == nil {
			s = &site{}
			t.sites[host] = s
		}
		for _, other := range s.normal.routes[forms[0]] {
			if len(rt.Methods)+len(other.Methods) == 0 || len(other.Methods) > 0 && slices.ContainsFunc(rt.Methods, other.accepts) {
				errs.Add("hosts", "route %q has the same host, pathPrefix and methods; change or remove one", other.Name)
			}
		}
		s.routes = append(s.routes, rt)
		s.raw.add(rt.PathPrefix, rt)
		s.normal.add(forms[0], rt)
		s.guarded = slices.Compact(slices.Sorted(slices.Values(append(s.guarded, rt.guardedHeaders()...))))
	}
	if rt.Exchange != nil {
		t.scopes[rt.scope] = rt
	}
	if rt.Verifier != nil {
		t.verifiers = append(t.verifiers, rt.Verifier)
	}
	if rt.Login != nil {
		t.hasLogin, t.verifiers = true, append(t.verifiers, rt.Login.idTokens)
	}
	t.matchesMethods = t.matchesMethods || len(rt.Methods) > 0
	return errs.Err()
}

// WarmKeys fetches the key sets that the routes verify tokens with, unless they are at hand.
func (t *Table) WarmKeys(ctx context.Context) error {
	for _, v := range t.verifiers {
		if err := v.Warm(ctx); err != nil {
			return err
		}
	}
	return nil
}

// CacheKeys returns every key under which a token may be cached for subject.
func (t *Table) CacheKeys(subject string) []cache.Key {
	keys := make([]cache.Key, 0, len(t.scopes))
	for scope := range t.scopes {
		keys = append(keys, scope.Key(subject))
	}
	return keys
}

// site returns the routes of the most specific pattern that matches authority.
func (t *Table) site(authority string) (*site, *Reply) {
	host, ok := hostName(authority)
	if !ok {
		return nil, new(malformed("The host is not a valid name or address."))
	}
	for {
		if s := t.sites[host]; s != nil {
			return s, nil
		}
		dot := strings.IndexByte(host[1:], '.')
		if dot < 0 {
			break
		}
		host = host[1+dot:]
	}
	if s := t.sites["*"]; s != nil {
		return s, nil
	}
	return nil, new(unknownRoute())
}

// match returns the route for a request, or a refusal along with the likeliest route.
func (s *site) match(method, path string) (*route, *Reply) {
	method = strings.ToUpper(method)
	accepts := func(rt *route) bool { return rt.accepts(method) }
	rt := s.raw.find(path, accepts)

	forms, problem := normalForms(path)
	if problem != nil {
		return rt, problem
	}
	for _, form := range forms {
		if underPrefix(form, bridgePrefix) {
			return rt, new(forbidden("bridge_route_missing",
				"The gateway must route /_bridge/ to the bridge's public port, without the authorization filter."))
		}
		if s.normal.find(form, accepts) != rt {
			return rt, new(badRequest("path_ambiguous", "The path belongs to another route once it is decoded and normalised."))
		}
	}
	if rt == nil {
		return nil, new(unknownRoute())
	}
	return rt, nil
}

func (x *prefixIndex) add(prefix string, rt *route) {
	if x.routes == nil {
		x.routes = map[string][]*route{}
	}
	if len(rt.Methods) > 0 { // the more specific comes first
		x.routes[prefix] = slices.Insert(x.routes[prefix], 0, rt)
	} else {
		x.routes[prefix] = append(x.routes[prefix], rt)
	}
	x.longest = max(x.longest, len(prefix))
}

// find returns the wanted route that has the longest prefix of path, on whole segments.
func (x *prefixIndex) find(path string, wanted func(*route) bool) *route {
	for end := min(len(path), x.longest); end >= 0; end-- {
		if end < len(path) && path[end] != '/' {
			continue
		}
		for _, rt := range x.routes[path[:end]] {
			if wanted(rt) {
				return rt
			}
		}
	}
	return nil
}
