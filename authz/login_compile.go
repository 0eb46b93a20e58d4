package authz

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// compile checks the login of rt, and returns it in canonical form.
func (l Login) compile(rt *route) (*Login, error) {
	var errs field.Errors
	if l.Provider == nil || l.Provider.Issuer() == "" || l.Provider.ClientID() == "" || l.Provider.KeysOnly() {
		errs.Add("provider", "a login's provider needs issuer and clientId, and no keysOnly")
		return nil, errs
	}
	if l.IdleTimeout < 0 || l.MaxLifetime < 0 {
		errs.Add("", "idleTimeout and maxLifetime must be positive")
	}
	checkLoginParams(&errs, l.Params)
	if l.PostLogoutURL != "" && !isPathOrWebURL(l.PostLogoutURL) {
		errs.Add("postLogoutUrl", "must be a path such as /goodbye, or an http or https URL, with no space or fragment")
	}
	l.IdleTimeout = cmp.Or(l.IdleTimeout, time.Hour)
	l.MaxLifetime = cmp.Or(l.MaxLifetime, 12*time.Hour)
	l.Scopes = slices.Compact(slices.Sorted(slices.Values(append([]string{"openid"}, l.Scopes...))))
	l.paths, l.claims, l.requiredClaims = startPaths(rt), rt.claimNames(), rt.decidingClaims()

	// Parameters such as audience and acr_values change what a session is good for.
	identity := []string{"login", l.Provider.Issuer(), l.Provider.ClientID(), strings.Join(l.Scopes, " ")}
	if len(l.Params) > 0 {
		identity = append(identity, l.Params.Encode())
	}
	l.cacheScope = cache.NewScope(identity...)

	var err error
	l.idTokens, err = l.Provider.Verifier(exchange.Validation{
		Audience: []string{l.Provider.ClientID()}, Algorithms: exchange.Algorithms(), Leeway: 30 * time.Second,
		AllowBound: true,
	})
	errs.Nest("", err)
	return &l, errs.Err()
}

func checkLoginParams(errs *field.Errors, params url.Values) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		key := "params." + name
		switch strings.ToLower(name) {
		case "scope":
			errs.Add(key, "is set by the bridge; use login.scopes")
		case "client_id", "redirect_uri", "response_type", "state", "nonce", "code_challenge", "code_challenge_method":
			errs.Add(key, "is set by the bridge; remove it")
		case "response_mode", "request", "request_uri":
			errs.Add(key, "would change the flow that the bridge relies on; remove it")
		case "client_secret", "client_assertion", "code_verifier", "id_token_hint":
			errs.Add(key, "would put a secret in a URL; remove it")
		default:
			if name == "" || len(params[name]) == 0 || slices.Contains(params[name], "") {
				errs.Add(key, "is empty; give it a value or remove it")
			}
		}
	}
}

func isPathOrWebURL(raw string) bool {
	u, err := url.Parse(raw)
	if err != nil || strings.ContainsAny(raw, ` \#`) {
		return false
	}
	if u.Scheme == "" {
		return strings.HasPrefix(raw, "/") && !strings.HasPrefix(raw, "//")
	}
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil
}

// distinctLogins returns the logins of a site, the one with the widest route first. Each stands for
// all the routes that share its sessions, and has the times of the longest-lived.
func (s *site) distinctLogins() []*Login {
	var logins []*Login
	byScope := map[cache.Scope]*Login{}
	for _, rt := range s.widestFirst() {
		if rt.Login == nil {
			continue
		}
		l := byScope[rt.Login.cacheScope]
		if l == nil {
			l = new(*rt.Login)
			l.paths, l.claims, l.requiredClaims = nil, nil, nil // the last are one route's terms
			logins, byScope[l.cacheScope] = append(logins, l), l
		}
		if rt.Login.MaxLifetime > l.MaxLifetime {
			l.MaxLifetime, l.IdleTimeout = rt.Login.MaxLifetime, rt.Login.IdleTimeout
		}
		l.PostLogoutURL = cmp.Or(l.PostLogoutURL, rt.Login.PostLogoutURL)
		l.paths, l.claims = append(l.paths, rt.Login.paths...), append(l.claims, rt.Login.claims...)
	}
	return logins
}

// widestFirst orders a site's routes by the number of segments in their prefixes.
func (s *site) widestFirst() []*route {
	return slices.SortedStableFunc(slices.Values(s.routes), func(a, b *route) int {
		return strings.Count(a.rule.PathPrefix, "/") - strings.Count(b.rule.PathPrefix, "/")
	})
}

// startPaths returns the path that a link to rt would have, or nothing if rt takes no GET.
func startPaths(rt *route) []string {
	if len(rt.rule.Methods) > 0 && !slices.Contains(rt.rule.Methods, http.MethodGet) {
		return nil
	}
	return []string{cmp.Or(rt.rule.PathPrefix, "/")}
}
