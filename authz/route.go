package authz

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Route says what some requests need, and what the application gets with them.
// It is Public, or it has Exchange, Login or both.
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

	// Verifier checks a bearer token before it is exchanged, and on every cache hit.
	Verifier *exchange.Verifier
	// RequiredClaims must be in the verified token or ID token, each with all the values listed.
	RequiredClaims map[string][]string

	// CredentialHeader and TokenHeader default to Authorization. Any other carries a bare token.
	CredentialHeader, TokenHeader string
	// ClaimHeaders maps a header to the claim that it is set from.
	ClaimHeaders map[string]string

	// KeepWarm is how long after its last use a token goes on being refreshed.
	KeepWarm time.Duration
	CORS     *CORS
	Metadata *ResourceMetadata
}

const authorization = "authorization"

// route is a Route that has been checked and put in canonical form.
type route struct {
	Route
	scope        cache.Scope
	claimHeaders []Header // each Value is the name of a claim
}

func compileRoute(r Route) (*route, error) {
	var errs field.Errors
	rt := &route{Route: r}
	if r.Name == "" || len(r.Name) > 128 || !utf8.ValidString(r.Name) || strings.ContainsFunc(r.Name, unicode.IsControl) {
		errs.Add("name", "give the route a name: one line of at most 128 bytes")
	}
	rt.compileMatch(&errs)
	rt.checkAccess(&errs)
	rt.compileHeaders(&errs)
	if r.Exchange != nil {
		rt.scope = cache.NewScope(r.Exchange.Identity()...)
	}
	if r.Login != nil {
		var err error
		rt.Login, err = r.Login.compile()
		errs.Nest("login", err)
	}
	if r.CORS != nil {
		var err error
		rt.CORS, err = r.CORS.compile()
		errs.Nest("cors", err)
	}
	if r.Metadata != nil {
		errs.Nest("resourceMetadata", rt.compileMetadata())
	}
	return rt, errs.Err()
}

func (rt *route) compileMatch(errs *field.Errors) {
	if len(rt.Hosts) == 0 {
		errs.Add("hosts", "list at least one, such as api.example.com")
	}
	var hosts []string
	for i, pattern := range rt.Hosts {
		if host, ok := hostPattern(pattern); ok {
			hosts = append(hosts, host)
		} else {
			errs.Add(field.Index("hosts", i), "%q is not a host; write it like api.example.com or *.example.com, with no scheme or path", pattern)
		}
	}
	rt.Hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))

	prefix := cmp.Or(rt.PathPrefix, "/")
	rt.PathPrefix = strings.TrimSuffix(prefix, "/")
	forms, problem := normalForms(rt.PathPrefix)
	switch {
	case prefix[0] != '/':
		errs.Add("pathPrefix", "must start with /")
	case strings.Contains(prefix, "*"):
		errs.Add("pathPrefix", "is a prefix and not a pattern; remove the *")
	case problem != nil || !only(prefix, "/%-._~!$&'()+,=:@") || strings.Contains(prefix, "//"):
		errs.Add("pathPrefix", `must be percent-encoded, with no query, dot segment, doubled slash, ";" or "\"`)
	case underPrefix(forms[0], bridgePrefix):
		errs.Add("pathPrefix", "%s is the bridge's own; choose another", bridgePrefix)
	}

	var methods []string
	for _, method := range rt.Methods {
		if !isToken(method) {
			errs.Add("methods", "%q is not a method such as GET", method)
		}
		if methods = append(methods, strings.ToUpper(method)); strings.EqualFold(method, http.MethodGet) {
			methods = append(methods, http.MethodHead)
		}
	}
	rt.Methods = methods
}

func (rt *route) checkAccess(errs *field.Errors) {
	protected := rt.Exchange != nil || rt.Login != nil
	switch {
	case rt.Public && protected:
		errs.Add("public", "a public route has no exchange or login; remove one or the other")
	case !rt.Public && !protected:
		errs.Add("", "add exchange or login, or say public: true")
	}
	if rt.Verifier != nil && rt.Exchange == nil {
		errs.Add("validate", "checks a bearer token, so the route needs exchange")
	}
	if len(rt.RequiredClaims) > 0 && (rt.Public || rt.Exchange != nil && rt.Verifier == nil) {
		errs.Add("validate.requiredClaims", "can be checked only in a verified token")
	}
	if rt.KeepWarm < 0 || rt.KeepWarm > 0 && rt.Exchange == nil {
		errs.Add("keepWarm", "must be a positive time, on a route with exchange")
	}
}

func (rt *route) accepts(method string) bool {
	return len(rt.Methods) == 0 || slices.Contains(rt.Methods, method)
}
