// Package host reads host names, and matches them against patterns such as *.example.com.
package host

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Name returns an authority's host: lower-case, with no port or trailing dot. It reports false
// for anything else, so an authority that passes is safe to put in a URL.
func Name(authority string) (string, bool) {
	host := authority
	if i := strings.LastIndexByte(authority, ':'); i >= 0 && !strings.HasSuffix(authority, "]") {
		port := authority[i+1:]
		if len(port) > 5 || strings.Trim(port, "0123456789") != "" {
			return "", false
		}
		host = authority[:i]
	}

	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		addr, err := netip.ParseAddr(host[1 : len(host)-1])
		return "[" + addr.String() + "]", err == nil && addr.Is6() && addr.Zone() == ""
	}
	host = strings.TrimSuffix(host, ".")
	if host == "" || len(host) > 253 || !header.Only(host, "-._") ||
		host[0] == '.' || host[len(host)-1] == '.' || strings.Contains(host, "..") {
		return "", false
	}
	return strings.ToLower(host), true
}

// Pattern is a host's name, a wildcard's suffix with its dot, or "*" for any host.
type Pattern string

// ParsePattern reads a host as a configuration writes it.
func ParsePattern(text string) (Pattern, error) {
	if text == "*" {
		return "*", nil
	}
	suffix, wild := strings.CutPrefix(text, "*.")
	name, ok := Name(suffix)
	switch {
	case !ok:
		return "", fmt.Errorf("%q is not a host; write it like api.example.com or *.example.com, with no scheme or path", text)
	case wild:
		return Pattern("." + name), nil
	}
	return Pattern(name), nil
}

// String returns the pattern as a configuration writes it.
func (p Pattern) String() string {
	if p[0] == '.' {
		return "*" + string(p)
	}
	return string(p)
}

// MostSpecific returns what m holds for the narrowest of its patterns that covers all of p.
func MostSpecific[V any](m map[Pattern]V, p Pattern) (V, bool) {
	for {
		if found, ok := m[p]; ok {
			return found, true
		}
		dot := strings.IndexByte(string(p[1:]), '.')
		if dot < 0 {
			found, ok := m["*"]
			return found, ok
		}
		p = p[1+dot:]
	}
}
