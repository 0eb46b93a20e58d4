package authz

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/host"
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
	// Params are added to the authorization request. None can replace one that the bridge sets.
	Params url.Values
	// PostLogoutURL, if set, is where a logout ends: a path on the visited host, or a URL.
	PostLogoutURL string
	// IdleTimeout ends a session that goes unused, and MaxLifetime any. The defaults are 1 h and 12 h.
	IdleTimeout, MaxLifetime time.Duration

	idTokens               *exchange.Verifier
	cacheScope             cache.Scope
	paths                  []string
	claims, requiredClaims []string
	challenge              string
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

// Origin returns the origin that the client sees. Like a browser, it leaves out the scheme's own port.
func (v Visit) Origin() string {
	port := ":443"
	if v.Scheme == "http" {
		port = ":80"
	}
	return v.Scheme + "://" + strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(v.Host), port), ":")
}

// HostName returns the host in canonical form, with no port.
func (v Visit) HostName() string {
	name, _ := host.Name(v.Host)
	return name
}

// IDTokens returns the verifier of the provider's ID tokens, for a Login that Sessions were given.
func (l *Login) IDTokens() *exchange.Verifier { return l.idTokens }

// Scope returns the cache namespace of a Login that Sessions were given; the OAuth scopes are in
// Scopes. Routes with the same one share their sessions.
func (l *Login) Scope() cache.Scope { return l.cacheScope }

// Paths returns where a person can start: the path prefixes of the routes that use a Login that
// Sessions were given, the widest first.
func (l *Login) Paths() []string { return l.paths }

// Claims returns the names of the claims that those routes read, and of the ones that can keep a person out.
func (l *Login) Claims() (read, required []string) { return l.claims, l.requiredClaims }

// Challenge returns the "claims" parameter with which the provider wants a person to log in again, if
// an exchange has just brought one. [Sessions.Resolve] should then start that login, once.
func (l *Login) Challenge() string { return l.challenge }
