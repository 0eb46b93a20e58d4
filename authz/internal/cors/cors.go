// Package cors lets pages on other origins call a route.
package cors

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/header"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// The reasons why a preflight is refused.
var (
	ErrOrigin       = errors.New("the origin is not allowed")
	ErrBadPreflight = errors.New("the preflight names an invalid method or header")
)

// Options has the fields of authz.CORS, which describes them.
type Options struct {
	AllowOrigins               []string
	AllowMethods, AllowHeaders []string
	ExposeHeaders              []string
	AllowCredentials           bool
	MaxAge                     time.Duration
}

// Policy is Options that have been checked. A nil Policy allows no origin, and adds no header.
type Policy struct{ opts Options }

// New checks o, and has the policy expose alwaysExposed too. Errors name their configuration keys.
func New(o Options, alwaysExposed ...string) (*Policy, error) {
	var errs field.Errors
	o.AllowOrigins = canonicalOrigins(&errs, o)
	for _, list := range []struct {
		key   string
		names []string
	}{{"allowMethods", o.AllowMethods}, {"allowHeaders", o.AllowHeaders}, {"exposeHeaders", o.ExposeHeaders}} {
		if i := slices.IndexFunc(list.names, func(name string) bool { return !header.IsToken(name) }); i >= 0 {
			errs.Add(list.key, "%q is not a valid name", list.names[i])
		}
	}
	o.ExposeHeaders = slices.Concat(alwaysExposed, o.ExposeHeaders)
	o.MaxAge = cmp.Or(o.MaxAge, 10*time.Minute)
	return &Policy{o}, errs.Err()
}

func canonicalOrigins(errs *field.Errors, o Options) []string {
	if len(o.AllowOrigins) == 0 {
		errs.Add("allowOrigins", "list at least one, such as https://app.example.com")
	}
	origins := make([]string, len(o.AllowOrigins))
	for i, origin := range o.AllowOrigins {
		origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if origin == "*" {
			if o.AllowCredentials {
				errs.Add("allowCredentials", `with "*" any site could act as the user; list the origins`)
			}
			continue
		}
		u, err := url.Parse(strings.Replace(origins[i], "://*.", "://", 1))
		if err != nil || !isOrigin(u.String()) {
			errs.Add(field.Index("allowOrigins", i), "%q is not an origin such as https://app.example.com", origin)
			continue
		}
		// Browsers leave a default port out.
		origins[i] = strings.TrimSuffix(origins[i], map[string]string{"https": ":443", "http": ":80"}[u.Scheme])
	}
	return origins
}

func isOrigin(origin string) bool {
	scheme, authority, _ := strings.Cut(origin, "://")
	_, ok := host.Name(authority)
	return ok && scheme != "" && header.Only(scheme, "+-.")
}

// Options returns the policy's options, with defaults and in canonical form.
func (p *Policy) Options() Options { return p.opts }

// Allows reports whether pages on origin may call the route.
func (p *Policy) Allows(origin string) bool {
	if p == nil {
		return false
	}
	if !isOrigin(origin) {
		return origin == "null" && slices.Contains(p.opts.AllowOrigins, "*")
	}
	return slices.ContainsFunc(p.opts.AllowOrigins, func(allowed string) bool {
		start, end, wild := strings.Cut(allowed, "*")
		return allowed == origin || wild && strings.HasPrefix(origin, start) && strings.HasSuffix(origin, end)
	})
}

// Headers returns the headers of any response to a request from origin.
func (p *Policy) Headers(origin string) http.Header {
	if p == nil {
		return nil
	}
	h := http.Header{"Vary": {"Origin"}}
	if p.Allows(origin) {
		h.Set("Access-Control-Allow-Origin", origin)
		h.Set("Access-Control-Expose-Headers", strings.Join(p.opts.ExposeHeaders, ", "))
		if p.opts.AllowCredentials {
			h.Set("Access-Control-Allow-Credentials", "true")
		}
	}
	return h
}

// PreflightMethod returns the method that a request asks about if it is a preflight, or else "".
func PreflightMethod(method string, request map[string]string) string {
	if method != http.MethodOptions || request["origin"] == "" {
		return ""
	}
	return request["access-control-request-method"]
}

// Preflight returns the headers that say yes to a preflight, beside those of [Policy.Headers].
func (p *Policy) Preflight(request map[string]string) (http.Header, error) {
	method, names := request["access-control-request-method"], request["access-control-request-headers"]
	if !p.Allows(request["origin"]) {
		return nil, ErrOrigin
	}
	if !header.IsToken(method) || names != "" && !header.IsToken(strings.NewReplacer(",", "", " ", "").Replace(names)) {
		return nil, ErrBadPreflight
	}

	h := http.Header{}
	h.Set("Access-Control-Allow-Methods", cmp.Or(strings.ToUpper(strings.Join(p.opts.AllowMethods, ", ")), method))
	h.Set("Access-Control-Max-Age", strconv.Itoa(int(p.opts.MaxAge.Seconds())))
	if names = cmp.Or(strings.Join(p.opts.AllowHeaders, ", "), names); names != "" {
		h.Set("Access-Control-Allow-Headers", names)
	}
	return h, nil
}
