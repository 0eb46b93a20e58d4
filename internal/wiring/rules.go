package wiring

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
)

// rule is one rule of an HTTPRoute that leads to the application.
type rule struct {
	Name    string
	Matches []match
	action
}

// match is a kind of request. Gateway API prefers the longest prefix, then a method, then a header.
type match struct {
	Prefix, Method  string
	WebSocket, GRPC bool
}

// action is what a rule does with a request.
type action struct {
	// Held chooses the HTTP check over the gRPC Check, and ToGRPC the application's gRPC port.
	Held, ToGRPC bool
	// Upgrade says that the requests are WebSocket handshakes.
	Upgrade bool
	// CORS is zero unless the gateway has to add CORS headers itself.
	CORS corsFilter
}

func (a action) name() string {
	switch {
	case a.ToGRPC:
		return "grpc"
	case a.Upgrade:
		return "websocket"
	case a.Held:
		return "held"
	}
	return "app"
}

// rulesFor returns the rules of one host. Together they match every request, and each asks the bridge.
func (p *plan) rulesFor(routes []authz.Route) ([]rule, error) {
	var rules []rule
	taken, names := map[match]bool{}, map[string]int{}
	for _, route := range p.routesToTellApart(routes) {
		cors, err := newCORSFilter(route.CORS)
		if err = cmp.Or(err, checkMatchable(route)); err != nil {
			return nil, fmt.Errorf("route %q: %w, which CORS in hold mode needs; change it, or use --mode grpc", route.Name, err)
		}
		for _, m := range p.matchesOf(route) {
			if taken[m] {
				continue
			}
			taken[m] = true
			a := action{Held: p.holds(m), ToGRPC: m.GRPC, Upgrade: m.WebSocket}
			if a.Held && !a.Upgrade {
				a.CORS = cors
			}
			i := slices.IndexFunc(rules, func(r rule) bool { return r.action == a && len(r.Matches) < maxMatches })
			if i < 0 {
				i, rules = len(rules), append(rules, rule{Name: numbered(a.name(), names[a.name()]), action: a})
				names[a.name()]++
			}
			rules[i].Matches = append(rules[i].Matches, m)
		}
	}
	return rules, nil
}

// routesToTellApart returns the routes that need rules of their own, with those that list methods
// first, and then one for all other requests. Only CORS makes a route differ: Cilium drops the CORS
// headers of an HTTP check that allows, so a filter has to add them, and add them to no other route.
func (p *plan) routesToTellApart(routes []authz.Route) []authz.Route {
	var withCORS, apart []authz.Route
	for _, r := range routes {
		if r.CORS != nil && p.Mode != grpcMode {
			withCORS = append(withCORS, r)
		}
	}
	for _, r := range routes {
		if slices.ContainsFunc(withCORS, func(outer authz.Route) bool {
			return strings.HasPrefix(r.PathPrefix+"/", strings.TrimSuffix(outer.PathPrefix, "/")+"/")
		}) {
			apart = append(apart, r)
		}
	}
	slices.SortStableFunc(apart, func(a, b authz.Route) int { return len(b.Methods) - len(a.Methods) })
	return append(apart, authz.Route{PathPrefix: "/"})
}

func checkMatchable(route authz.Route) error {
	if strings.Contains(strings.ToLower(route.PathPrefix), "%2f") {
		return fmt.Errorf("an HTTPRoute cannot match the prefix %s", route.PathPrefix)
	}
	if i := slices.IndexFunc(route.Methods, func(method string) bool { return !isStandardMethod(method) }); i >= 0 {
		return fmt.Errorf("an HTTPRoute cannot match the method %s", route.Methods[i])
	}
	return nil
}

func isStandardMethod(method string) bool {
	return slices.Contains(strings.Fields("GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH"), method)
}

// matchesOf splits a route's requests wherever the mode or the gRPC port treats them differently.
func (p *plan) matchesOf(route authz.Route) []match {
	methods, anyMethod := route.Methods, len(route.Methods) == 0
	if anyMethod {
		if methods = []string{""}; p.Mode == mixedMode {
			methods = append(methods, http.MethodGet, http.MethodHead)
		}
	}
	var matches []match
	for _, method := range methods {
		matches = append(matches, match{Prefix: route.PathPrefix, Method: method})
	}
	if p.Mode != grpcMode && (anyMethod || slices.Contains(methods, http.MethodGet)) {
		matches = append(matches, match{Prefix: route.PathPrefix, Method: http.MethodGet, WebSocket: true})
	}
	if p.GRPCBackend.IsSet() && (anyMethod || slices.Contains(methods, http.MethodPost)) {
		matches = append(matches, match{Prefix: route.PathPrefix, Method: http.MethodPost, GRPC: true})
	}
	return matches
}

// holds reports whether m takes the HTTP check. Mixed mode redirects only what a redirect cannot harm.
func (p *plan) holds(m match) bool {
	if p.Mode == mixedMode {
		return m.WebSocket || m.Method != http.MethodGet && m.Method != http.MethodHead
	}
	return p.Mode == holdMode
}
