package match

import "github.com/authzbridge/authzbridge/internal/base/host"

// Hosts holds something for each host pattern.
type Hosts[S any] map[host.Pattern]*S

// Find returns what the most specific pattern that matches authority holds.
func (h Hosts[S]) Find(authority string) (*S, error) {
	name, ok := host.Name(authority)
	if !ok {
		return nil, ErrBadHost
	}
	if found, ok := host.MostSpecific(h, host.Pattern(name)); ok {
		return found, nil
	}
	return nil, ErrNoRoute
}
