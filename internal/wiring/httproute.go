package wiring

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// These keep an HTTPRoute within the limits of Gateway API: 16 hosts, 16 rules and 128 matches, with
// room for the rule for /_bridge/.
const (
	maxHosts     = 16
	maxRules     = 15
	maxMatches   = 8
	maxListItems = 64
	maxListBytes = 990 // of the 1,024 in the path of an HTTP check
)

// httpRoute is one HTTPRoute object. No hosts means any.
type httpRoute struct {
	Name  string
	Hosts []string
	Rules []rule
	// HasBridgeRule is true of the first object for these hosts.
	HasBridgeRule bool
}

// planHTTPRoutes makes one object of the hosts that need the same rules, or several if that is too large.
func (p *plan) planHTTPRoutes() error {
	sites, err := p.sites()
	if err != nil {
		return err
	}
	var groups []*httpRoute
	byRules := map[string]*httpRoute{}
	for _, host := range slices.Sorted(maps.Keys(sites)) {
		rules, err := p.rulesFor(sites[host])
		if err != nil {
			return err
		}
		key := fmt.Sprint(host == "*", rules)
		if byRules[key] == nil || len(byRules[key].Hosts) == maxHosts {
			byRules[key] = &httpRoute{Rules: rules}
			groups = append(groups, byRules[key])
		}
		if host != "*" {
			byRules[key].Hosts = append(byRules[key].Hosts, host)
		}
	}
	for _, group := range groups {
		first := true
		for rules := range slices.Chunk(group.Rules, maxRules) {
			p.HTTPRoutes = append(p.HTTPRoutes, httpRoute{numbered(p.Backend.Host, len(p.HTTPRoutes)), group.Hosts, rules, first})
			first = false
		}
	}
	return nil
}

// sites returns the routes of each host that is to be printed.
func (p *plan) sites() (map[string][]authz.Route, error) {
	sites := map[string][]authz.Route{}
	for _, route := range p.outline.Routes.Routes() {
		for _, host := range route.Hosts {
			if !route.Outbound {
				sites[host] = append(sites[host], route)
			}
		}
	}
	if p.outline.Kubernetes != nil { // a BridgeRoute may come for any path of its team's hosts
		p.coverTeamHosts(sites)
	}
	for i, host := range p.Hosts {
		if p.Hosts[i] = strings.ToLower(host); sites[p.Hosts[i]] == nil {
			return nil, fmt.Errorf("--host: no route has the host %q", host)
		}
	}

	hostname := regexp.MustCompile(`^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|^\*$`)
	for _, host := range slices.Sorted(maps.Keys(sites)) {
		_, notIP := netip.ParseAddr(host)
		switch {
		case len(p.Hosts) > 0 && !slices.Contains(p.Hosts, host):
			delete(sites, host)
		case notIP == nil || !hostname.MatchString(host):
			delete(sites, host)
			p.warn("Gateway API takes only DNS names, so the host %s is left out", host)
		}
	}
	if len(sites) == 0 {
		return nil, errors.New("routes: Gateway API takes only DNS names, and no route has one among its hosts")
	}
	return sites, nil
}

// coverTeamHosts gives each host that a team owns a route for all its paths.
func (p *plan) coverTeamHosts(sites map[string][]authz.Route) {
	hosts := slices.Collect(maps.Keys(sites))
	for _, team := range p.outline.Teams {
		for _, name := range slices.Concat(team.Hosts, hosts) {
			pattern, err := host.ParsePattern(name)
			if err == nil && team.Owns(pattern) && !slices.ContainsFunc(sites[name], func(r authz.Route) bool { return r.PathPrefix == "/" && len(r.Methods) == 0 }) {
				sites[name] = append(sites[name], authz.Route{PathPrefix: "/"})
			}
		}
	}
}

// numbered returns name for the first of its kind, then name-2 and so on.
func numbered(name string, earlier int) string {
	if earlier == 0 {
		return name
	}
	return fmt.Sprint(name, "-", earlier+1)
}
