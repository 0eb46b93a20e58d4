package authz

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Table is a compiled set of routes. It never changes.
type Table struct {
	routes []*route
	sites  match.Hosts[site]
	// exchanges holds a route for each distinct exchange. A table that is only joined to others never needs it.
	exchanges func() map[cache.Scope]*route
	verifiers []*exchange.Verifier
	providers []*exchange.Client
	// logins has one for each provider that any uses.
	logins []*Login
	// commonHeaders are those that a proxy may remove on any host. It is nil, for all, if the routes have one owner.
	commonHeaders []string
}

// Compile checks routes and builds their table. It reports every problem, each as a [ConfigError].
func Compile(routes []Route) (*Table, error) {
	var errs field.Errors
	var b TableBuilder
	b.start()
	for i, r := range routes {
		path := field.Index("routes", i)
		rt, err := compileRoute(r)
		errs.Nest(path, b.nameClash(rt))
		if b.names[r.Name] = true; err == nil {
			err = b.hostClash(rt)
		}
		if errs.Nest(path, err); err == nil {
			b.table.list(rt)
			for _, host := range rt.rule.Hosts {
				b.ownSite(host).add(rt)
			}
		}
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return b.Table(), nil
}

func newTable() *Table {
	t := &Table{sites: match.Hosts[site]{}}
	t.exchanges = sync.OnceValue(func() map[cache.Scope]*route {
		exchanges := map[cache.Scope]*route{}
		for _, rt := range t.routes {
			if rt.Exchange != nil {
				exchanges[rt.cacheScope] = rt
			}
		}
		return exchanges
	})
	return t
}

// list records a route, and what it uses.
func (t *Table) list(rt *route) {
	t.routes = append(t.routes, rt)
	for _, step := range rt.chain.steps {
		t.listProvider(step.Client())
	}
	if rt.Verifier != nil {
		t.verifiers = append(t.verifiers, rt.Verifier)
	}
	if rt.Login != nil {
		t.verifiers = append(t.verifiers, rt.Login.idTokens)
		if !slices.ContainsFunc(t.logins, func(l *Login) bool { return l.Provider == rt.Login.Provider }) {
			t.logins = append(t.logins, rt.Login)
		}
		t.listProvider(rt.Login.Provider)
	}
}

func (t *Table) listProvider(provider *exchange.Client) {
	if !slices.ContainsFunc(t.providers, func(other *exchange.Client) bool { return other.Name() == provider.Name() }) {
		t.providers = append(t.providers, provider)
	}
}

// Len returns the number of routes.
func (t *Table) Len() int { return len(t.routes) }

// RouteOf returns the name of the route that a request with no token would take, or "" if it would be
// refused before any. path is as the client sends it, without the query.
func (t *Table) RouteOf(method, host, path string) string {
	return t.RouteOfToken(method, host, path, "")
}

// RouteOfToken is RouteOf for a request with a bearer token, whose issuer chooses among routes that
// differ only in that.
func (t *Table) RouteOfToken(method, host, path, token string) string {
	site, err := t.sites.Find(host)
	if err != nil {
		return ""
	}
	c, err := site.paths.Find(method, path)
	if err != nil {
		return ""
	}
	rt, _ := c.byToken(token, newIssuerMemory(0))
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
	begun := map[*exchange.Client][]*exchange.Verifier{}
	for _, v := range t.verifiers {
		if wanted(v.Client()) && !slices.ContainsFunc(begun[v.Client()], v.SameKeySet) {
			begun[v.Client()] = append(begun[v.Client()], v)
			fetches.Go(func() error { return v.Warm(ctx) })
		}
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	for _, v := range t.verifiers { // two ways of writing one address can still be two key sets
		if wanted(v.Client()) {
			if err := v.Warm(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// CacheKeys returns every key under which a token may be cached for subject.
func (t *Table) CacheKeys(subject string) []cache.Key {
	keys := make([]cache.Key, 0, len(t.exchanges()))
	for scope := range t.exchanges() {
		keys = append(keys, scope.Key(subject))
	}
	return keys
}
