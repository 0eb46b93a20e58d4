package authz

import (
	"context"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Table is a compiled set of routes. It never changes.
type Table struct {
	routes []*route
	sites  match.Hosts[site]
	// exchanges holds a route for each distinct exchange.
	exchanges map[cache.Scope]*route
	verifiers []*exchange.Verifier
	providers map[string]*exchange.Client // by name

	hasLogin, matchesMethods bool
}

// site is the routes of one host pattern.
type site struct {
	routes []*route
	paths  match.Paths[*route]
	// guarded lists every spelling of the headers that carry a credential or an identity on any of the
	// routes. One application may serve them all, so no route lets a client's own value through. They are
	// listed, and not looked for in a request, because an HTTP check may not be shown every header.
	guarded []string
}

// Compile checks routes and builds their table. It reports every problem, each as a [ConfigError].
func Compile(routes []Route) (*Table, error) {
	var errs field.Errors
	t := &Table{sites: match.Hosts[site]{}, exchanges: map[cache.Scope]*route{}, providers: map[string]*exchange.Client{}}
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
	var guarded []string
	for _, name := range rt.guardedHeaders() {
		guarded = append(guarded, header.Spellings(name)...)
	}
	t.routes = append(t.routes, rt)
	for _, host := range rt.rule.Hosts {
		s := t.sites[host]
		if s == nil {
			s = &site{}
			t.sites[host] = s
		}
		for _, other := range s.paths.Add(rt.rule, rt) {
			errs.Add("hosts", "route %q has the same host, pathPrefix and methods; change or remove one", other.Name)
		}
		s.routes = append(s.routes, rt)
		s.guarded = slices.Compact(slices.Sorted(slices.Values(append(s.guarded, guarded...))))
	}
	if rt.Exchange != nil {
		t.exchanges[rt.cacheScope] = rt
		t.providers[rt.Exchange.Client().Name()] = rt.Exchange.Client()
	}
	if rt.Verifier != nil {
		t.verifiers = append(t.verifiers, rt.Verifier)
	}
	if rt.Login != nil {
		t.hasLogin, t.verifiers = true, append(t.verifiers, rt.Login.idTokens)
		t.providers[rt.Login.Provider.Name()] = rt.Login.Provider
	}
	t.matchesMethods = t.matchesMethods || len(rt.Methods) > 0
	return errs.Err()
}

// RouteOf returns the name of the route that a request would take, or "" if it would be refused
// before any. path is as the client sends it, without the query.
func (t *Table) RouteOf(method, host, path string) string {
	site, err := t.sites.Find(host)
	if err != nil {
		return ""
	}
	rt, err := site.paths.Find(method, path)
	if err != nil {
		return ""
	}
	return rt.Name
}

// Verifiers returns all that the routes verify tokens with, ID tokens included.
func (t *Table) Verifiers() []*exchange.Verifier { return slices.Clone(t.verifiers) }

// WarmKeys fetches the key sets that the routes verify tokens with, unless they are at hand.
func (t *Table) WarmKeys(ctx context.Context) error {
	return t.WarmKeysOf(ctx, func(*exchange.Client) bool { return true })
}

// WarmKeysOf is WarmKeys for the providers that are wanted. It fetches their key sets side by side.
func (t *Table) WarmKeysOf(ctx context.Context, wanted func(*exchange.Client) bool) error {
	var fetches errgroup.Group
	for _, v := range t.verifiers {
		if wanted(v.Client()) {
			fetches.Go(func() error { return v.Warm(ctx) })
		}
	}
	return fetches.Wait()
}

// CacheKeys returns every key under which a token may be cached for subject.
func (t *Table) CacheKeys(subject string) []cache.Key {
	keys := make([]cache.Key, 0, len(t.exchanges))
	for scope := range t.exchanges {
		keys = append(keys, scope.Key(subject))
	}
	return keys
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
