package authz

import (
	"slices"
	"strings"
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
// identity on any route. A gateway must not let a client's own value of one reach the application.
func (t *Table) GuardedHeaders() []string {
	var names []string
	for _, rt := range t.routes {
		names = append(names, rt.guardedHeaders()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// guardedOn returns every spelling of the guarded headers of one host.
func (t *Table) guardedOn(host string) []string {
	if site, err := t.sites.Find(host); err == nil {
		return site.guarded
	}
	return nil
}
