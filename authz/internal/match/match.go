// Package match finds the route of a request: first by its host, then by its path and method.
//
// Applications tidy paths in different ways, so a path is matched both as it came and in normal
// form. If the two lead to different routes, it is refused.
package match

import (
	"errors"
	"strings"
)

// BridgePrefix starts the paths that the bridge serves itself. No route may have them.
const BridgePrefix = "/_bridge"

// The reasons why a request has no route.
var (
	ErrBadHost       = errors.New("the host is not a name or an address")
	ErrBadTarget     = errors.New("the target is not a path and query")
	ErrTargetTooLong = errors.New("the target is too long")
	ErrBadEscape     = errors.New("the path has a bad percent-escape")
	ErrDotSegment    = errors.New("the path has a dot segment")
	ErrAmbiguous     = errors.New("the path's normal form has another route")
	ErrBridgePath    = errors.New("the path is the bridge's own")
	ErrNoRoute       = errors.New("no route matches")
)

// Paths holds the routes of one host. The zero Paths is empty.
type Paths[R comparable] struct {
	raw, normal prefixIndex[R]
}

// Rivals returns the routes that some method leaves no way to tell from one under rule. One that lists
// the method wins over one that lists none, so those are not rivals.
func (p *Paths[R]) Rivals(rule Rule) (rivals []R) {
	for _, method := range rule.methodKeys() {
		if route, ok := p.normal.routes[place{rule.normalPrefix, method}]; ok {
			rivals = append(rivals, route)
		}
	}
	return rivals
}

// Set puts route under rule, in place of any rival.
func (p *Paths[R]) Set(rule Rule, route R) {
	for _, method := range rule.methodKeys() {
		p.raw.set(place{rule.PathPrefix, method}, route)
		p.normal.set(place{rule.normalPrefix, method}, route)
	}
}

// Find returns the route for a request. With an error it returns the likeliest route, if any.
func (p *Paths[R]) Find(method, path string) (R, error) {
	method = strings.ToUpper(method)
	route, found := p.raw.find(path, method)

	forms, err := normalForms(path)
	if err != nil {
		return route, err
	}
	for _, form := range forms {
		if UnderPrefix(form, BridgePrefix) {
			return route, ErrBridgePath
		}
		if other, _ := p.normal.find(form, method); other != route {
			return route, ErrAmbiguous
		}
	}
	if !found {
		return route, ErrNoRoute
	}
	return route, nil
}

// Longest returns the route for all methods that has the longest prefix of path as it came.
func (p *Paths[R]) Longest(path string) (R, bool) { return p.raw.find(path, anyMethod) }

// prefixIndex finds routes by path prefix, in time that does not grow with their number.
type prefixIndex[R any] struct {
	routes     map[place]R
	longest    int
	hasMethods bool
}

type place struct{ prefix, method string }

// anyMethod is the method in the place of a route that lists none.
const anyMethod = ""

func (x *prefixIndex[R]) set(at place, route R) {
	if x.routes == nil {
		x.routes = map[place]R{}
	}
	x.routes[at] = route
	x.longest, x.hasMethods = max(x.longest, len(at.prefix)), x.hasMethods || at.method != anyMethod
}

// find returns the route for method that has the longest prefix of path, on whole segments.
func (x *prefixIndex[R]) find(path, method string) (route R, found bool) {
	for end := min(len(path), x.longest); end >= 0 && !found; end-- {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if x.hasMethods {
			route, found = x.routes[place{path[:end], method}]
		}
		if !found {
			route, found = x.routes[place{path[:end], anyMethod}]
		}
	}
	return route, found
}
