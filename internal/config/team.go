package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/header"
	"github.com/authzbridge/authzbridge/internal/base/host"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Team is what one team's routes may do. Everything that keeps a route within that is in this file.
type Team struct {
	Name string
	// Hosts are patterns, as a route writes them.
	Hosts []string

	providers clients
	audiences []string
	owners    *ownership
}

// Equal reports whether routes that were loaded for other would load the same for t.
func (t *Team) Equal(other *Team) bool {
	return t == other || other != nil && maps.Equal(t.providers, other.providers) && slices.Equal(t.audiences, other.audiences) &&
		maps.Equal(t.owners.hosts, other.owners.hosts) && maps.Equal(t.owners.audiences, other.owners.audiences)
}

// Owns reports whether the narrowest pattern that covers a host is the team's.
func (t *Team) Owns(pattern host.Pattern) bool {
	owner, _ := host.MostSpecific(t.owners.hosts, pattern)
	return owner == t.Name
}

// confine refuses what a route says that only the platform may. It takes out an address, so that
// nothing is left to fetch it.
func (t *Team) confine(b builder, path string, s *spec.Route) {
	for _, text := range s.Hosts {
		if pattern, err := host.ParsePattern(text); err == nil && !t.Owns(pattern) {
			b.fail(path+".hosts", "team %s does not own %s; it has %s, less any part that another has", t.Name, pattern, spec.Some(t.Hosts))
		}
	}
	headers := headersOf(s)
	for _, key := range slices.Sorted(maps.Keys(headers)) {
		if !isTeamHeader(headers[key]) {
			b.fail(field.Join(path, key), "a team's header has only letters, digits and dashes")
		}
	}
	if len(s.Methods) > maxTeamMethods {
		s.Methods = nil
		b.fail(path+".methods", "a team's route lists at most %d; leave the key out to take them all", maxTeamMethods)
	}
	if s.Login != nil && time.Duration(s.Login.IdleTimeout) > maxTeamIdleTimeout {
		b.fail(path+".login.idleTimeout", "is at most 12h for a team, since every replica has to remember logouts for twice as long")
	}
	if s.Outbound {
		b.fail(path+".outbound", "is for a sidecar's own routes, and not a team's")
	}
	for _, step := range s.Exchange.Steps(path + ".exchange") {
		if len(step.Params) > 0 {
			b.fail(step.Path+".params", "can change whose token is issued, so only a provider has them; ask the platform team to add one")
		}
		if step.Grant == string(exchange.ClientCredentials) {
			b.fail(step.Path+".grant", "the bridge's own token is the platform team's to lend; ask them for a route")
		}
	}
	if v := s.Validate; v != nil {
		if v.JWKSURL != "" {
			v.JWKSURL = ""
			b.fail(path+".validate.jwksUrl", "a team's route names no address to fetch; ask the platform team to add a provider")
		}
		for _, audience := range v.Audience {
			if t.owners.audiences[audience] {
				t.checkAudiences(b, path+".validate.audience", audience)
			}
		}
	}
}

// checkTokens refuses a route that would get a token for an audience that is not the team's.
func (t *Team) checkTokens(b builder, path string, s *spec.Route, r authz.Route) {
	if !b.doc.Failed(path + ".exchange") {
		for i, step := range s.Exchange.Steps(path + ".exchange") {
			t.checkStep(b, step, r.Steps()[i])
		}
	}
	if l := s.Login; l != nil {
		t.checkAudiences(b, path+".login.scopes", audiencesOf(r.Login.Provider, l.Scopes)...)
		for _, name := range slices.Sorted(maps.Keys(l.Params)) {
			if key := strings.ToLower(strings.TrimSpace(name)); key == "audience" || key == "resource" {
				t.checkAudiences(b, field.Join(path+".login.params", name), l.Params[name]...)
			}
		}
	}
}

func (t *Team) checkStep(b builder, e spec.Exchange, target *exchange.Target) {
	path, provider := e.Path, target.Client()
	inScopes := audiencesOf(provider, e.Scopes)
	t.checkAudiences(b, path+".audience", e.Audience...)
	t.checkAudiences(b, path+".resource", e.Resource...)
	t.checkAudiences(b, path+".scopes", inScopes...)
	if e.ClientID != "" {
		t.checkAudiences(b, path+".clientId", e.ClientID)
	}

	hasOwnClient := slices.Contains(t.audiences, cmp.Or(e.ClientID, provider.ClientID()))
	switch {
	case slices.Contains(t.audiences, "*"):
	case target.Grant() != exchange.TokenExchange && (len(inScopes) == 0 || provider.NeedsAudience()):
		if !hasOwnClient { // these grants have no audience parameter that a provider must heed
			b.fail(path+".grant", "gets a token for whatever the provider's own client can reach; ask for that client's id among the team's audiences")
		}
	case len(e.Audience) == 0 && provider.NeedsAudience():
		b.fail(path+".audience", "without it the token would be good for other teams' services too; set it")
	case len(e.Audience)+len(e.Resource)+len(inScopes) == 0 && !hasOwnClient:
		b.fail(path+".audience", "without it the token would be for the provider's own client; set it, or ask for that client's id among the team's audiences")
	}
}

func (t *Team) checkAudiences(b builder, path string, audiences ...string) {
	for _, audience := range audiences {
		if !slices.Contains(t.audiences, audience) && !slices.Contains(t.audiences, "*") {
			b.fail(path, "%q is not an audience of team %s, which has %s", audience, t.Name, spec.Some(t.audiences))
		}
	}
}

func audiencesOf(provider *exchange.Client, scopes []string) (audiences []string) {
	for _, scope := range scopes {
		if audience := provider.AudienceOfScope(scope); audience != "" {
			audiences = append(audiences, audience)
		}
	}
	return audiences
}

// isTeamHeader is strict because some gateways have one list of headers for all teams, and take no other name in it.
func isTeamHeader(name string) bool { return header.Only(name, "-") }

// headersOf returns the headers that a route names, by their keys.
func headersOf(s *spec.Route) map[string]string {
	names := map[string]string{"credentialHeader": s.CredentialHeader, "tokenHeader": s.TokenHeader}
	if s.Login != nil {
		names["login.idTokenHeader"] = s.Login.IDTokenHeader
	}
	for name := range s.ClaimHeaders {
		names["claimHeaders."+name] = name
	}
	maps.DeleteFunc(names, func(_, name string) bool { return name == "" })
	return names
}
