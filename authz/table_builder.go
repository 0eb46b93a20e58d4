package authz

import (
	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// TableBuilder joins tables into one, without compiling their routes again. The zero value is empty.
type TableBuilder struct {
	table *Table
	names map[string]bool
	// owned are the sites that no other table shares, and that can therefore be changed.
	owned map[*site]bool
	// hasNoPublic are the hosts on which gaps have taken the place of every public route.
	hasNoPublic map[host.Pattern]bool
}

func (b *TableBuilder) start() {
	if b.table == nil {
		b.table = newTable()
		b.names, b.owned, b.hasNoPublic = map[string]bool{}, map[*site]bool{}, map[host.Pattern]bool{}
	}
}

// Add adds all the routes of t, or none if one clashes with a route that is there. Each clash is a
// [ConfigError], under the route's index in t.
func (b *TableBuilder) Add(t *Table) error {
	b.start()
	var errs field.Errors
	for i, rt := range t.routes {
		for _, err := range []error{b.nameClash(rt), b.hostClash(rt)} {
			if err != nil {
				errs.Nest(field.Index("routes", i), err)
			}
		}
	}
	if len(errs) > 0 {
		return errs
	}

	for _, rt := range t.routes {
		b.names[rt.Name] = true
		b.table.list(rt)
	}
	for host, s := range t.sites {
		if b.table.sites[host] == nil {
			b.table.sites[host] = s
			continue
		}
		for _, rt := range s.routes {
			b.ownSite(host).add(rt)
		}
	}
	return nil
}

// Reserve keeps the routes of any wider pattern from serving hosts, even while those have no route.
func (b *TableBuilder) Reserve(hosts ...string) error {
	b.start()
	rule, err := match.NewRule(hosts, "", nil)
	for _, host := range rule.Hosts {
		if b.table.sites[host] == nil {
			b.ownSite(host)
		}
	}
	return err
}

// Isolate says that the tables still to be added have other owners, so a header that only their routes
// name is an ordinary one on other hosts.
func (b *TableBuilder) Isolate() {
	b.start()
	b.table.commonHeaders = guardedHeaders(b.table.routes)
}

// Table returns all that has been added, and leaves the builder empty.
func (b *TableBuilder) Table() *Table {
	b.start()
	t := b.table
	*b = TableBuilder{}
	return t
}

func (b *TableBuilder) nameClash(rt *route) error {
	if !b.names[rt.Name] || rt.Name == "" || rt.isGap {
		return nil
	}
	var errs field.Errors
	errs.Add("name", "another route is called %q; rename one", rt.Name)
	return errs
}

func (b *TableBuilder) hostClash(rt *route) error {
	for _, host := range rt.rule.Hosts {
		if s := b.table.sites[host]; s != nil && !rt.onlyGuards {
			if err := s.clash(rt); err != nil {
				return field.Under("hosts", err)
			}
		}
	}
	return nil
}

// ownSite returns the site of a host, which it copies first if another table shares it.
func (b *TableBuilder) ownSite(host host.Pattern) *site {
	shared := b.table.sites[host]
	if b.owned[shared] {
		return shared
	}
	s := newSite()
	if shared != nil {
		s = shared.clone()
	}
	b.table.sites[host], b.owned[s] = s, true
	return s
}
