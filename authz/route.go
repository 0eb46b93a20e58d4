package authz

import (
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/authzbridge/authzbridge/authz/internal/allow"
	"github.com/authzbridge/authzbridge/authz/internal/cors"
	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Route says what some requests need, and what the application gets with them.
// It is Public, or it has any of Exchange, Login and Verifier.
//
// Routes can share a host, prefix and methods if each has a Verifier for other issuers.
type Route struct {
	Name string
	// Hosts may start with "*.", which stands for one or more labels.
	Hosts []string
	// PathPrefix matches whole segments. The default is "/".
	PathPrefix string
	// Methods, if set, limit the route. GET includes HEAD.
	Methods []string

	Public bool
	// KeepAuthorization lets the caller's Authorization header through where no token replaces it.
	KeepAuthorization bool
	Exchange          *exchange.Target
	Login             *Login
	// Then are further steps after Exchange. Each is sent the token that the one before returned.
	Then []*exchange.Target
	// Outbound says that the route is for the calls that an application makes, and takes only a [Request]
	// that is Outbound too.
	Outbound bool

	// Verifier checks a bearer token before it is exchanged, and on every cache hit. With no Exchange the
	// application gets no token, unless KeepAuthorization passes the caller's.
	Verifier *exchange.Verifier
	// RequiredClaims must be in the verified token, or in a session's tokens or userinfo, each with all the values listed.
	RequiredClaims map[string][]string
	// Allow, if set, is a CEL expression over claims and request that must be true of each request.
	Allow string

	// CredentialHeader and TokenHeader default to Authorization. Any other carries a bare token.
	CredentialHeader, TokenHeader string
	// ClaimHeaders maps a header to the claim that it is set from.
	ClaimHeaders map[string]string

	// KeepWarm is how long after its last use an exchanged token goes on being refreshed.
	KeepWarm time.Duration
	CORS     *CORS
	Metadata *ResourceMetadata
}

// CORS lets pages on other origins call a route. The bridge answers their preflights itself.
type CORS struct {
	// AllowOrigins holds origins such as "https://app.example.com" or "https://*.example.com", or "*".
	AllowOrigins []string
	// AllowMethods and AllowHeaders default to whatever a preflight asks for.
	AllowMethods, AllowHeaders []string
	ExposeHeaders              []string
	AllowCredentials           bool
	// MaxAge is how long a browser may keep a preflight's answer. The default is 10 m.
	MaxAge time.Duration
}

const authorization = "authorization"

// route is a Route that has been checked and put in canonical form.
type route struct {
	Route
	// id stands for the route where a pointer to it would keep a replaced one alive.
	id             *byte
	rule           match.Rule
	allow          *allow.Rule  // nil without Allow
	cors           *cors.Policy // nil without CORS
	chain          chain
	cacheScope     cache.Scope // the namespace of its exchanged tokens
	claimHeaders   []Header    // each Value is the name of a claim
	idTokenHeader  string
	scopeChallenge string
	// isGap says that it stands for a [Gap], and refuses every request. If onlyGuards, no request gets to it.
	isGap, onlyGuards bool
	// reportedClaims holds the names of the claims that have been reported as absent.
	reportedClaims sync.Map
}

func compileRoute(r Route) (*route, error) {
	var errs field.Errors
	rt := &route{Route: r, id: new(byte)}
	if !isRouteName(r.Name) {
		errs.Add("name", "give the route a name: one line of at most 128 bytes")
	}
	var err error
	rt.rule, err = match.NewRule(r.Hosts, r.PathPrefix, r.Methods)
	errs.Nest("", err)
	if r.Allow != "" {
		rt.allow, err = allow.Compile(r.Allow)
		errs.Nest("", err)
	}
	rt.checkAccess(&errs)
	rt.compileHeaders(&errs)
	rt.scopeChallenge = rt.scopesToAskFor()
	rt.compileChain(&errs)
	if r.Login != nil {
		rt.Login, err = r.Login.compile(rt)
		errs.Nest("login", err)
	}
	if r.CORS != nil {
		rt.cors, err = cors.New(cors.Options(*r.CORS), CodeHeader, "WWW-Authenticate", "Retry-After")
		errs.Nest("cors", err)
	}
	if r.Metadata != nil {
		errs.Nest("resourceMetadata", rt.compileMetadata())
	}
	return rt, errs.Err()
}

func isRouteName(name string) bool {
	return name != "" && len(name) <= 128 && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// exchangesCaller reports whether a provider is shown the caller's token, and so can refuse it.
func (rt *route) exchangesCaller() bool { return rt.Exchange != nil && !rt.LendsOwnToken() }

func (rt *route) takesBearer() bool { return rt.exchangesCaller() || rt.Verifier != nil }

func (rt *route) checkAccess(errs *field.Errors) {
	protected := rt.Exchange != nil || rt.Verifier != nil || rt.Login != nil
	switch {
	case rt.Public && protected:
		errs.Add("public", "a public route has no exchange, login or validate; remove one or the other")
	case !rt.Public && !protected:
		errs.Add("", "add exchange, login or validate, or say public: true")
	}
	if rt.Public && rt.allow != nil && rt.allow.AnyClaim() {
		errs.Add("allow", "a public route has no claims; use only request, or protect the route")
	}
	if len(rt.RequiredClaims) > 0 && (rt.Public || rt.Verifier == nil && (rt.Login == nil || rt.exchangesCaller())) {
		errs.Add("validate.requiredClaims", "can be checked only in a verified token")
	}
	if rt.Outbound && rt.Login != nil {
		errs.Add("outbound", "an application's call has no browser to log in; remove login")
	}
	if rt.KeepWarm < 0 || rt.KeepWarm > 0 && rt.Exchange == nil {
		errs.Add("keepWarm", "must be a positive time, on a route with exchange")
	}
}
