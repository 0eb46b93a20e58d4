package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/header"
	"github.com/authzbridge/authzbridge/internal/base/host"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Routing is the file's own routes, and where the teams' come from. Package teams joins them.
type Routing struct {
	Own   *authz.Table
	Teams map[string]*Team
	// Directory is empty, and Kubernetes nil, if no routes come from there.
	Directory  string
	Kubernetes *spec.Kubernetes
}

// ownership is what is the same for every team: whose each host and each audience is.
type ownership struct {
	// hosts has "" for the hosts of the file's own routes.
	hosts     map[host.Pattern]string
	audiences map[string]bool
}

func (b builder) routing(f *spec.File, providers clients) Routing {
	r := Routing{Kubernetes: f.RoutesFrom.Kubernetes, Teams: map[string]*Team{}}
	if r.Directory = f.RoutesFrom.Directory; r.Directory != "" && !filepath.IsAbs(r.Directory) {
		r.Directory = filepath.Join(b.dir, r.Directory)
	}
	if _, err := os.ReadDir(r.Directory); err != nil && r.Directory != "" {
		b.fail("routesFrom.directory", "%v; check the path and its permissions", err)
	}
	if r.Kubernetes != nil {
		_, err := labels.Parse(r.Kubernetes.Selector)
		b.check("routesFrom.kubernetes.selector", err)
	}
	switch hasSource := r.Directory != "" || r.Kubernetes != nil; {
	case hasSource && len(f.Teams) == 0:
		b.fail("teams", "routesFrom needs at least one team, with the hosts that it owns")
	case !hasSource && len(f.Routes) == 0:
		b.fail("routes", "add at least one route, or every request is denied")
	case !hasSource && len(f.Teams) > 0:
		b.doc.Warnings.Add("teams", "can have no routes, so their hosts are denied; add routesFrom")
	}

	owners := &ownership{hosts: map[host.Pattern]string{}, audiences: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(f.Teams)) {
		r.Teams[name] = b.team(name, f.Teams[name], providers, owners)
	}
	for _, provider := range providers {
		if provider != nil { // callers' tokens are for the bridge's own client, whichever team may also ask for it
			delete(owners.audiences, provider.ClientID())
		}
	}
	for i, route := range f.Routes {
		if team, _, found := strings.Cut(route.Name, "/"); found && r.Teams[team] != nil {
			b.fail(field.Index("routes", i)+".name", "names that start with %s/ are that team's; rename the route", team)
		}
		for _, text := range route.Hosts {
			if pattern, err := host.ParsePattern(text); err == nil && owners.hosts[pattern] != "" {
				b.fail(field.Index("routes", i)+".hosts", "%s belongs to team %s; move the route to that team, or take the host from it", pattern, owners.hosts[pattern])
			} else if err == nil {
				owners.hosts[pattern] = ""
			}
		}
	}

	b.byIssuer = indexByIssuer(providers)
	r.Own = b.routes(f.Routes, providers)
	return r
}

func (b builder) team(name string, s spec.Team, providers clients, owners *ownership) *Team {
	path := field.Join("teams", name)
	t := &Team{Name: name, providers: clients{}, audiences: s.Audiences, owners: owners}
	if name == "" || name[0] == '.' || len(name) > 63 || !header.Only(name, "-_.") {
		b.fail(path, "a team's name is its folder's or its namespace's: up to 63 letters, digits and dashes")
	}
	if len(s.Hosts) == 0 {
		b.fail(path+".hosts", "list the hosts that the team owns, such as shop.example.com")
	}
	for _, text := range s.Hosts {
		pattern, err := host.ParsePattern(text)
		switch owner := owners.hosts[pattern]; {
		case err != nil:
			b.check(path+".hosts", err)
		case owner == "":
			owners.hosts[pattern], t.Hosts = name, append(t.Hosts, pattern.String())
		case owner != name:
			b.fail(path+".hosts", "team %s has %s too; give it to one", owner, pattern)
		}
	}
	for _, provider := range s.Providers {
		t.providers[provider] = b.provider(path+".providers", provider, providers)
	}
	for _, audience := range s.Audiences {
		owners.audiences[audience] = true
	}
	return t
}
