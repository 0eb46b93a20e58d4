package config

import (
	"fmt"
	"time"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// These keep one team from taking the time and memory that others need.
const (
	// MaxTeamFileBytes is also the most that a ConfigMap holds.
	MaxTeamFileBytes = 1 << 20

	maxTeamRoutes      = 10_000
	maxTeamValues      = 500_000
	maxTeamRuleBytes   = 512 << 10
	maxTeamIdleTimeout = 12 * time.Hour
	maxTeamMethods     = 16
)

// TeamSize measures what a team's files cost to load and to keep.
type TeamSize struct {
	// routes counts a route once for each of its hosts.
	routes, values, ruleBytes int
}

func sizeOf(f *spec.TeamFile, doc *spec.Document) TeamSize {
	size := TeamSize{values: doc.Values}
	for _, route := range f.Routes {
		size.routes += len(route.Hosts)
		size.ruleBytes += len(route.Allow)
	}
	return size
}

// Plus returns the size of both together.
func (s TeamSize) Plus(other TeamSize) TeamSize {
	return TeamSize{s.routes + other.routes, s.values + other.values, s.ruleBytes + other.ruleBytes}
}

// Over names a limit that s is more than so many times over, or returns "".
func (s TeamSize) Over(times int) string {
	switch {
	case s.routes > times*maxTeamRoutes:
		return fmt.Sprintf("over %d routes, where each host of a route counts as one", times*maxTeamRoutes)
	case s.values > times*maxTeamValues:
		return fmt.Sprintf("over %d keys and values, where an alias counts as all that it stands for", times*maxTeamValues)
	case s.ruleBytes > times*maxTeamRuleBytes:
		return fmt.Sprintf("over %d KiB of rules", times*maxTeamRuleBytes>>10)
	}
	return ""
}
