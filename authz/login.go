package authz

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// The paths that [Sessions] serve.
const (
	CallbackPath = match.BridgePrefix + "/callback"
	LogoutPath   = match.BridgePrefix + "/logout"
)

// Login has a route take a browser's session as its credential.
type Login struct {
	// Provider needs an issuer and a client id.
	Provider *exchange.Client
	// Scopes always gain "openid".
	Scopes []string
	// IDTokenHeader, if set, carries the session's ID token to the application.
	IDTokenHeader string
	// IdleTimeout ends a session that goes unused, and MaxLifetime any. The defaults are 1 h and 12 h.
	IdleTimeout, MaxLifetime time.Duration

	idTokens   *exchange.Verifier
	cacheScope cache.Scope
}

// Sessions are where a browser's credential comes from.
type Sessions interface {
	// Credential returns the session cookie that v holds for l, or "".
	Credential(v Visit, l *Login) string
	// Resolve returns the access token of a session. Without a session it denies, starting a login
	// where it can. rejected, if set, is an access token that an exchange has just refused.
	Resolve(v Visit, l *Login, credential, rejected string, p *Patience) Grant
	// StripCookies returns a Cookie header less the cookies that Sessions set.
	StripCookies(header string) string

	// Callback and Logout serve their paths, given the logins of the visited host.
	Callback(ctx context.Context, v Visit, logins []*Login) Reply
	Logout(ctx context.Context, v Visit, logins []*Login) Reply
}

// Visit is a request whose host is valid and has routes.
type Visit struct {
	*Request
	// Scheme comes from configuration, as a client can choose the request's own.
	Scheme string
}

func (s *snapshot) visit(r *Request) Visit { return Visit{r, s.PublicScheme} }

// Origin returns the origin that the client sees.
func (v Visit) Origin() string { return v.Scheme + "://" + strings.ToLower(v.Host) }

// HostName returns the host in canonical form, with no port.
func (v Visit) HostName() string {
	host, _ := match.HostName(v.Host)
	return host
}

// IDTokens returns the verifier of the provider's ID tokens, for a Login that Sessions were given.
func (l *Login) IDTokens() *exchange.Verifier { return l.idTokens }

// Scope returns the cache namespace of a Login that Sessions were given; the OAuth scopes are in
// Scopes. Routes with the same one share their sessions.
func (l *Login) Scope() cache.Scope { return l.cacheScope }

func (l Login) compile() (*Login, error) {
	var errs field.Errors
	if l.Provider == nil || l.Provider.Issuer() == "" || l.Provider.ClientID() == "" {
		errs.Add("provider", "a login's provider needs issuer and clientId")
		return nil, errs
	}
	if l.IdleTimeout < 0 || l.MaxLifetime < 0 {
		errs.Add("", "idleTimeout and maxLifetime must be positive")
	}
	l.IdleTimeout = cmp.Or(l.IdleTimeout, time.Hour)
	l.MaxLifetime = cmp.Or(l.MaxLifetime, 12*time.Hour)
	l.Scopes = slices.Compact(slices.Sorted(slices.Values(append([]string{"openid"}, l.Scopes...))))
	l.cacheScope = cache.NewScope("login", l.Provider.Issuer(), l.Provider.ClientID(), strings.Join(l.Scopes, " "))

	var err error
	l.idTokens, err = l.Provider.Verifier(exchange.Validation{Audience: []string{l.Provider.ClientID()}, Leeway: 30 * time.Second})
	errs.Nest("", err)
	return &l, errs.Err()
}

// logins returns the distinct logins of a site. Of those that share sessions, it is the longest-lived.
func (s *site) logins() []*Login {
	var logins []*Login
	for _, rt := range s.routes {
		if rt.Login == nil {
			continue
		}
		if i := slices.IndexFunc(logins, func(l *Login) bool { return l.cacheScope == rt.Login.cacheScope }); i < 0 {
			logins = append(logins, rt.Login)
		} else if rt.Login.MaxLifetime > logins[i].MaxLifetime {
			logins[i] = rt.Login
		}
	}
	return logins
}
