package match

import (
	"net/netip"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Hosts holds something for each host pattern, under the keys in [Rule.Hosts].
type Hosts[S any] map[string]*S

// Find returns what the most specific pattern that matches authority holds.
func (h Hosts[S]) Find(authority string) (*S, error) {
	host, ok := HostName(authority)
	if !ok {
		return nil, ErrBadHost
	}
	for {
		if found := h[host]; found != nil {
			return found, nil
		}
		dot := strings.IndexByte(host[1:], '.')
		if dot < 0 {
			break
		}
		host = host[1+dot:]
	}
	if found := h["*"]; found != nil {
		return found, nil
	}
	return nil, ErrNoRoute
}

// HostName returns an authority's host: lower-case, with no port or trailing dot. It reports false
// for anything else, so an authority that passes is safe to put in a URL.
func HostName(authority string) (string, bool) {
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

// hostKey returns a configured host as a key of Hosts. That of a wildcard is its suffix with
// the dot, or "*" for any host.
func hostKey(pattern string) (string, bool) {
	if pattern == "*" {
		return pattern, true
	}
	if suffix, wild := strings.CutPrefix(pattern, "*."); wild {
		host, ok := HostName(suffix)
		return "." + host, ok
	}
	return HostName(pattern)
}
