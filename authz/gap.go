package authz

import (
	"net/http"
	"slices"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// Gap is where a route that could not be loaded would have been. Left open, its requests would fall to
// a wider route, which may be public.
type Gap struct {
	// Name is the route in logs and metrics.
	Name  string
	Hosts []string
	// PathPrefix and Methods are as in a [Route]. A prefix that is not valid is read as AnyPath, and
	// methods that are not as all.
	PathPrefix string
	Methods    []string
	// AnyPath says that the prefix is not known, so the gap takes the place of all its hosts' routes.
	AnyPath bool
	// Public says that the route was meant to be. Only a gap that is not displaces a public route in the same place.
	Public bool
	// Headers are those that the route would have set. Its hosts' other routes remove a client's own.
	Headers []string
}

// Close has the table refuse the requests in a gap. Call it after every Add.
func (b *TableBuilder) Close(gap Gap) {
	b.start()
	gap = gap.checked()
	for rt := range gap.routes {
		host := rt.rule.Hosts[0]
		if gap.AnyPath {
			delete(b.table.sites, host)
		}
		s := b.ownSite(host)
		keepsItsPlace := func(c *choice) bool { return gap.Public || !c.first.Public }
		rt.onlyGuards = slices.ContainsFunc(s.paths.Rivals(rt.rule), keepsItsPlace)
		s.add(rt)
		b.table.list(rt)
	}
}

// CloseIfOpen is Close for the part of a gap whose requests would reach a wider public route. It is for
// a route that is broken while an earlier version of its file is in use.
func (b *TableBuilder) CloseIfOpen(gap Gap) {
	b.start()
	if gap = gap.checked(); gap.Public || gap.AnyPath && b.names[gap.Name] { // its earlier version has a place
		return
	}
	for rt := range gap.routes {
		if gap.AnyPath {
			b.closePublicRoutes(rt)
		} else if b.fallsToPublic(rt.rule) {
			b.plug(rt)
		}
	}
}

// closePublicRoutes puts a gap that could be anywhere on its host in the place of each public route there.
func (b *TableBuilder) closePublicRoutes(gap *route) {
	s, found := host.MostSpecific(b.table.sites, gap.rule.Hosts[0])
	if !found || b.hasNoPublic[gap.rule.Hosts[0]] {
		return
	}
	b.hasNoPublic[gap.rule.Hosts[0]] = true
	for _, open := range s.routes {
		if open.Public {
			rt := &route{Route: gap.Route, rule: open.rule, claimHeaders: gap.claimHeaders, isGap: true}
			rt.rule.Hosts = gap.rule.Hosts
			b.plug(rt)
		}
	}
}

// plug adds a gap to its host. If a wider pattern served that host, its routes keep the rest of it.
func (b *TableBuilder) plug(gap *route) {
	pattern := gap.rule.Hosts[0]
	if wider, found := host.MostSpecific(b.table.sites, pattern); found && b.table.sites[pattern] == nil {
		b.table.sites[pattern] = wider.clone()
		b.owned[b.table.sites[pattern]] = true
	}
	b.ownSite(pattern).add(gap)
	b.table.list(gap)
}

func (b *TableBuilder) fallsToPublic(rule match.Rule) bool {
	s, found := host.MostSpecific(b.table.sites, rule.Hosts[0])
	if !found || s == b.table.sites[rule.Hosts[0]] && len(s.paths.Rivals(rule)) > 0 {
		return false
	}
	methods := rule.Methods
	if len(methods) == 0 {
		methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}
	}
	return slices.ContainsFunc(methods, func(method string) bool {
		c, err := s.paths.Find(method, rule.PathPrefix+"/")
		return err == nil && c.first.Public
	})
}

// Displaces reports whether a gap in t has taken the place of any route of part, which was added to it.
func (t *Table) Displaces(part *Table) bool {
	isGap := func(c *choice) bool { return c.first.isGap }
	for _, rt := range part.routes {
		for _, host := range rt.rule.Hosts {
			if inPlace := t.sites[host].paths.Rivals(rt.rule); len(inPlace) == 0 || slices.ContainsFunc(inPlace, isGap) {
				return true
			}
		}
	}
	return false
}

// checked widens a gap whose prefix or methods are not valid, and replaces a name that is not.
func (gap Gap) checked() Gap {
	if !isRouteName(gap.Name) {
		gap.Name = "invalid"
	}
	if _, err := match.NewRule([]string{"*"}, gap.PathPrefix, nil); err != nil || gap.AnyPath {
		gap.AnyPath, gap.PathPrefix, gap.Methods = true, "", nil
	}
	if _, err := match.NewRule([]string{"*"}, "", gap.Methods); err != nil {
		gap.Methods = nil
	}
	return gap
}

// routes yields a route for each host and method of a checked gap, since each may meet a different rival.
func (gap Gap) routes(yield func(*route) bool) {
	rule, _ := match.NewRule([]string{"*"}, gap.PathPrefix, gap.Methods) // it has been checked
	methods := [][]string{nil}
	if len(rule.Methods) > 0 {
		methods = slices.Collect(slices.Chunk(rule.Methods, 1))
	}
	var headers []Header
	for _, given := range gap.Headers {
		var errs field.Errors
		if name := headerName(&errs, "", given); len(errs) == 0 {
			headers = append(headers, Header{Name: name})
		}
	}

	for _, text := range gap.Hosts {
		pattern, err := host.ParsePattern(text)
		if err != nil {
			continue
		}
		for _, rule.Methods = range methods {
			rule.Hosts = []host.Pattern{pattern}
			if !yield(&route{
				Route: Route{Name: gap.Name, CredentialHeader: authorization, TokenHeader: authorization},
				rule:  rule, claimHeaders: headers, isGap: true,
			}) {
				return
			}
		}
	}
}
