package authz

import (
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/host"
)

// Routes returns the table's routes in their order, with hosts, path prefixes, methods, header names
// and CORS in canonical form. The caller must not change what they point to.
func (t *Table) Routes() []Route {
	routes := make([]Route, len(t.routes))
	for i, rt := range t.routes {
		r := rt.Route
		r.Hosts, r.PathPrefix, r.Methods = rt.rule.Patterns(), "/"+strings.TrimPrefix(rt.rule.PathPrefix, "/"), rt.rule.Methods
		if rt.cors != nil {
			r.CORS = new(CORS(rt.cors.Options()))
		}
		routes[i] = r
	}
	return routes
}

// GuardedHeaders returns the sorted, lower-case names of the headers that carry a credential or an
// identity on any route of hosts, or of any host if none is given. A gateway must not let a client's own
// value of one reach the application.
func (t *Table) GuardedHeaders(hosts ...string) []string { return guardedHeaders(t.routesOf(hosts)) }

// ReadHeaders is GuardedHeaders for the headers that a route takes its credential from, or that its rule
// reads. A gateway must show them to the bridge.
func (t *Table) ReadHeaders(hosts ...string) []string {
	var names []string
	for _, rt := range t.routesOf(hosts) {
		if names = append(names, rt.CredentialHeader); rt.allow != nil {
			names = append(names, rt.allow.Headers...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *Table) routesOf(hosts []string) (routes []*route) {
	if len(hosts) == 0 {
		return t.routes
	}
	for _, text := range hosts {
		if pattern, err := host.ParsePattern(text); err == nil && t.sites[pattern] != nil {
			routes = append(routes, t.sites[pattern].routes...)
		}
	}
	return routes
}

// guardedOn returns every spelling of the guarded headers of one host.
func (t *Table) guardedOn(authority string) []string {
	if site, err := t.sites.Find(authority); err == nil {
		return site.guarded()
	}
	return nil
}
