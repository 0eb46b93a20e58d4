package readiness

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// An error's text can change at every retry, by a port number, so such changes are logged sparingly.
const relogInterval = time.Second

type gate struct {
	name    Gate
	failing map[Resource]error

	created time.Time
	state   State
	since   time.Time
	// open says that the gate admits traffic, and passed that it once had all that it waits for.
	// Neither goes back to false.
	open, passed bool

	logged   string
	loggedAt time.Time
}

func (g *gate) evaluate(overdue bool, log *slog.Logger) {
	state, level := Waiting, slog.LevelInfo
	if g.lacksOnly(func(r Resource) bool { return r.Optional }) {
		g.passed, g.open = true, true
	}
	switch {
	case len(g.failing) == 0:
		state = Passed
	case g.passed:
		state, level = Degraded, slog.LevelWarn
	case overdue:
		state, level = Stalled, slog.LevelWarn
		g.open = g.open || g.lacksOnly(func(r Resource) bool { return r.Waivable || r.Optional })
	}

	changed := state != g.state
	if changed {
		g.state, g.since = state, time.Now()
	}
	if lack := g.lack(); changed || lack != g.logged && time.Since(g.loggedAt) >= relogInterval {
		g.logged, g.loggedAt = lack, time.Now()
		log.Log(context.Background(), level, "gate", "gate", g.name, "state", state, "message", g.message())
	}
}

func (g *gate) lacksOnly(kind func(Resource) bool) bool {
	for r := range g.failing {
		if !kind(r) {
			return false
		}
	}
	return true
}

// lack names each failing resource with its last error.
func (g *gate) lack() string {
	var parts []string
	for r, err := range g.failing {
		parts = append(parts, r.Name+": "+err.Error())
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

func (g *gate) message() string {
	switch {
	case g.state == Passed:
		return "ok"
	case g.open:
		return "serving in spite of " + g.lack()
	}
	return fmt.Sprintf("waited %s for %s", time.Since(g.created).Round(100*time.Millisecond), g.lack())
}

// fault returns the code of the first failing resource that has one. An optional one counts only
// if nothing else fails.
func (g *gate) fault() string {
	resources := slices.SortedFunc(maps.Keys(g.failing), func(a, b Resource) int { return strings.Compare(a.Name, b.Name) })
	onlyOptional := g.lacksOnly(func(r Resource) bool { return r.Optional })
	for _, r := range resources {
		if code := fault.Of(g.failing[r]); code != "" && r.Optional == onlyOptional {
			return string(code)
		}
	}
	return ""
}
