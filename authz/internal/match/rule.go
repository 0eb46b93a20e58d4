package match

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/header"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// Rule is the requests that a route is for, in canonical form.
type Rule struct {
	Hosts []host.Pattern
	// PathPrefix has no final slash, so that of the root is "".
	PathPrefix string
	// Methods are upper-case. None means all.
	Methods []string

	normalPrefix string
}

// NewRule checks a route's settings. Errors name their configuration keys.
func NewRule(hosts []string, pathPrefix string, methods []string) (Rule, error) {
	var errs field.Errors
	var r Rule
	r.setHosts(&errs, hosts)
	r.setPrefix(&errs, cmp.Or(pathPrefix, "/"))
	r.setMethods(&errs, methods)
	return r, errs.Err()
}

// Patterns returns the hosts as they are written in a route.
func (r *Rule) Patterns() []string {
	patterns := make([]string, len(r.Hosts))
	for i, pattern := range r.Hosts {
		patterns[i] = pattern.String()
	}
	return patterns
}

func (r *Rule) setHosts(errs *field.Errors, patterns []string) {
	if len(patterns) == 0 {
		errs.Add("hosts", "list at least one, such as api.example.com")
	}
	for i, text := range patterns {
		if pattern, err := host.ParsePattern(text); err == nil {
			r.Hosts = append(r.Hosts, pattern)
		} else {
			errs.Nest(field.Index("hosts", i), err)
		}
	}
	slices.Sort(r.Hosts)
	r.Hosts = slices.Compact(r.Hosts)
}

func (r *Rule) setPrefix(errs *field.Errors, prefix string) {
	r.PathPrefix = strings.TrimSuffix(prefix, "/")
	forms, err := normalForms(r.PathPrefix)
	switch {
	case prefix[0] != '/':
		errs.Add("pathPrefix", "must start with /")
	case strings.Contains(prefix, "*"):
		errs.Add("pathPrefix", "is a prefix and not a pattern; remove the *")
	case err != nil || !header.Only(prefix, "/%-._~!$&'()+,=:@") || strings.Contains(prefix, "//"):
		errs.Add("pathPrefix", `must be percent-encoded, with no query, dot segment, doubled slash, ";" or "\"`)
	case UnderPrefix(forms[0], BridgePrefix):
		errs.Add("pathPrefix", "%s is the bridge's own; choose another", BridgePrefix)
	default:
		r.normalPrefix = forms[0]
	}
}

func (r *Rule) setMethods(errs *field.Errors, methods []string) {
	for _, method := range methods {
		if !header.IsToken(method) {
			errs.Add("methods", "%q is not a method such as GET", method)
		}
		r.Methods = append(r.Methods, strings.ToUpper(method))
		if strings.EqualFold(method, http.MethodGet) {
			r.Methods = append(r.Methods, http.MethodHead)
		}
	}
}

func (r *Rule) methodKeys() []string {
	if len(r.Methods) == 0 {
		return []string{anyMethod}
	}
	return r.Methods
}

// ForAnyMethod returns the rule without its methods.
func (r Rule) ForAnyMethod() Rule {
	r.Methods = nil
	return r
}

// SamePlace reports whether other has the same prefix and methods.
func (r *Rule) SamePlace(other Rule) bool {
	set := func(methods []string) []string { return slices.Compact(slices.Sorted(slices.Values(methods))) }
	return r.PathPrefix == other.PathPrefix && slices.Equal(set(r.Methods), set(other.Methods))
}
