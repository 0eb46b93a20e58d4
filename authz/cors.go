package authz

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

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

func (c CORS) compile() (*CORS, error) {
	var errs field.Errors
	if len(c.AllowOrigins) == 0 {
		errs.Add("allowOrigins", "list at least one, such as https://app.example.com")
	}
	origins := make([]string, len(c.AllowOrigins))
	for i, origin := range c.AllowOrigins {
		origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if origin == "*" {
			if c.AllowCredentials {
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
	c.AllowOrigins = origins

	for _, list := range []struct {
		key   string
		names []string
	}{{"allowMethods", c.AllowMethods}, {"allowHeaders", c.AllowHeaders}, {"exposeHeaders", c.ExposeHeaders}} {
		if i := slices.IndexFunc(list.names, func(name string) bool { return !isToken(name) }); i >= 0 {
			errs.Add(list.key, "%q is not a valid name", list.names[i])
		}
	}
	c.ExposeHeaders = append([]string{CodeHeader, "WWW-Authenticate", "Retry-After"}, c.ExposeHeaders...)
	c.MaxAge = cmp.Or(c.MaxAge, 10*time.Minute)
	return &c, errs.Err()
}

func isOrigin(origin string) bool {
	scheme, authority, _ := strings.Cut(origin, "://")
	_, ok := hostName(authority)
	return ok && scheme != "" && only(scheme, "+-.")
}

func (c *CORS) allows(origin string) bool {
	if !isOrigin(origin) {
		return origin == "null" && slices.Contains(c.AllowOrigins, "*")
	}
	return slices.ContainsFunc(c.AllowOrigins, func(allowed string) bool {
		start, end, wild := strings.Cut(allowed, "*")
		return allowed == origin || wild && strings.HasPrefix(origin, start) && strings.HasSuffix(origin, end)
	})
}

// cors returns the headers for any response to r. With no route, as for an unreadable ticket, it
// takes any policy of the site that admits the origin, so that the page can read the denial.
func (s *site) cors(rt *route, r *Request) http.Header {
	origin := r.Header["origin"]
	if rt == nil && origin != "" {
		if i := slices.IndexFunc(s.routes, func(rt *route) bool { return rt.CORS != nil && rt.CORS.allows(origin) }); i >= 0 {
			rt = s.routes[i]
		}
	}
	if rt == nil || rt.CORS == nil {
		return nil
	}

	header := http.Header{"Vary": {"Origin"}}
	if rt.CORS.allows(origin) {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Expose-Headers", strings.Join(rt.CORS.ExposeHeaders, ", "))
		if rt.CORS.AllowCredentials {
			header.Set("Access-Control-Allow-Credentials", "true")
		}
	}
	return header
}

func (r *Request) isPreflight() bool {
	return r.Method == http.MethodOptions && r.Header["origin"] != "" && r.Header["access-control-request-method"] != ""
}

// routedMethod is the method that picks r's route: for a preflight, the one that it asks about.
func (r *Request) routedMethod() string {
	if r.isPreflight() {
		return r.Header["access-control-request-method"]
	}
	return r.Method
}

// preflight answers one, and reports whether the answer is yes.
func (c *CORS) preflight(r *Request) (Reply, bool) {
	method, headers := r.Header["access-control-request-method"], r.Header["access-control-request-headers"]
	if !c.allows(r.Header["origin"]) {
		return forbidden("origin_not_allowed", "This route does not accept requests from that origin."), false
	}
	if !isToken(method) || headers != "" && !isToken(strings.NewReplacer(",", "", " ", "").Replace(headers)) {
		return malformed("The preflight names an invalid method or header."), false
	}

	reply := Reply{Status: http.StatusNoContent, Code: "preflight"}.
		With("Access-Control-Allow-Methods", cmp.Or(strings.ToUpper(strings.Join(c.AllowMethods, ", ")), method)).
		With("Access-Control-Max-Age", strconv.Itoa(int(c.MaxAge.Seconds())))
	if headers = cmp.Or(strings.Join(c.AllowHeaders, ", "), headers); headers != "" {
		reply = reply.With("Access-Control-Allow-Headers", headers)
	}
	return reply, true
}
