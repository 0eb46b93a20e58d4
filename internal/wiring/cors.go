package wiring

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
)

// corsFilter is a CORS filter of Gateway API. Its lists are in YAML, so that filters can be compared.
type corsFilter struct {
	Origins, Methods, Headers, Exposed string
	Credentials                        bool
	MaxAge                             int
}

// newCORSFilter returns the filter that says what c says, or zero for nil.
func newCORSFilter(c *authz.CORS) (corsFilter, error) {
	if c == nil {
		return corsFilter{}, nil
	}
	origin := regexp.MustCompile(`^\*$|^https?://(\*\.)?[a-z0-9.-]+(:\d+)?$`)
	if i := slices.IndexFunc(c.AllowOrigins, func(o string) bool { return !origin.MatchString(o) }); i >= 0 {
		return corsFilter{}, fmt.Errorf("an HTTPRoute cannot name the origin %s", c.AllowOrigins[i])
	}
	methods := strings.Fields(strings.ToUpper(strings.Join(c.AllowMethods, " ")))
	if i := slices.IndexFunc(methods, func(m string) bool { return m != "*" && !isStandardMethod(m) }); i >= 0 {
		return corsFilter{}, fmt.Errorf("an HTTPRoute cannot allow the method %s", methods[i])
	}
	if max(len(c.AllowOrigins), len(c.AllowHeaders), len(c.ExposeHeaders)) > maxListItems {
		return corsFilter{}, fmt.Errorf("an HTTPRoute cannot list over %d origins or headers", maxListItems)
	}
	return corsFilter{
		Origins: setOrAny(c.AllowOrigins), Methods: setOrAny(methods), Headers: setOrAny(c.AllowHeaders), Exposed: jsonList(distinct(c.ExposeHeaders)),
		Credentials: c.AllowCredentials, MaxAge: max(int(c.MaxAge.Seconds()), 1),
	}, nil
}

// setOrAny returns a list in which "*" stands alone, as Gateway API requires.
func setOrAny(items []string) string {
	if len(items) == 0 || slices.Contains(items, "*") {
		items = []string{"*"}
	}
	return jsonList(distinct(items))
}

func distinct(items []string) (kept []string) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
