// Package match finds the route of a request: first by its host, then by its path and method.
//
// Applications tidy paths in different ways, so a path is matched both as it came and in normal
// form. If the two lead to different routes, it is refused.
package match

import (
	"errors"
	"slices"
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

// Add adds route under rule, and returns the routes that it cannot be told apart from.
func (p *Paths[R]) Add(rule Rule, route R) (clashes []R) {
	for _, other := range p.normal.entries[rule.normalPrefix] {
		if rule.sharesMethodsWith(other.rule) {
			clashes = append(clashes, other.route)
		}
	}
	p.raw.add(rule.PathPrefix, entry[R]{rule, route})
	p.normal.add(rule.normalPrefix, entry[R]{rule, route})
	return clashes
}

// Find returns the route for a request. With an error it returns the likeliest route, if any.
func (p *Paths[R]) Find(method, path string) (R, error) {
	method = strings.ToUpper(method)
	accepts := func(e *entry[R]) bool { return e.rule.accepts(method) }
	route, found := p.raw.find(path, accepts)

	forms, err := normalForms(path)
	if err != nil {
		return route, err
	}
	for _, form := range forms {
		if UnderPrefix(form, BridgePrefix) {
			return route, ErrBridgePath
		}
		if other, _ := p.normal.find(form, accepts); other != route {
			return route, ErrAmbiguous
		}
	}
	if !found {
		return route, ErrNoRoute
	}
	return route, nil
}

// Longest returns the wanted route that has the longest prefix of path as it came, for any method.
func (p *Paths[R]) Longest(path string, wanted func(R) bool) (R, bool) {
	return p.raw.find(path, func(e *entry[R]) bool { return wanted(e.route) })
}

// prefixIndex finds routes by path prefix, in time that does not grow with their number.
type prefixIndex[R any] struct {
	entries map[string][]entry[R]
	longest int
}

type entry[R any] struct {
	rule  Rule
	route R
}

func (x *prefixIndex[R]) add(prefix string, e entry[R]) {
	if x.entries == nil {
		x.entries = map[string][]entry[R]{}
	}
	if len(e.rule.Methods) > 0 { // the more specific comes first
		x.entries[prefix] = slices.Insert(x.entries[prefix], 0, e)
	} else {
		x.entries[prefix] = append(x.entries[prefix], e)
	}
	x.longest = max(x.longest, len(prefix))
}

// find returns the wanted route that has the longest prefix of path, on whole segments.
func (x *prefixIndex[R]) find(path string, wanted func(*entry[R]) bool) (route R, found bool) {
	for end := min(len(path), x.longest); end >= 0; end-- {
		if end < len(path) && path[end] != '/' {
			continue
		}
		entries := x.entries[path[:end]]
		for i := range entries {
			if wanted(&entries[i]) {
				return entries[i].route, true
			}
		}
	}
	return route, false
}
