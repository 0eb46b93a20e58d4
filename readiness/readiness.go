// Package readiness admits traffic through four gates.
//
// A gate waits for named resources, each of which reports its own health. A gate that has passed
// stays passed: a later outage reads as degraded and never withdraws the replica, because the same
// outage would withdraw every replica, and the gateway would then refuse every request.
package readiness

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"time"
)

// Gate is one of the four conditions of readiness.
type Gate string

// The gates, in the order in which they are reported.
const (
	// Bootstrapped passes when configuration, secrets and keys are loaded.
	Bootstrapped Gate = "Bootstrapped"
	// Servable passes when the routes are live and the shared store has answered.
	Servable Gate = "Servable"
	// ListenersBound passes when every listener accepts.
	ListenersBound Gate = "ListenersBound"
	// ProvidersWarmed passes when each provider is discovered and connected.
	ProvidersWarmed Gate = "ProvidersWarmed"
)

// State is where a gate stands.
type State string

// The states of a gate.
const (
	Waiting State = "waiting"
	// Stalled is waiting past the deadline. The gate admits traffic if all that it lacks is waivable.
	Stalled State = "stalled"
	Passed  State = "passed"
	// Degraded is a failure after the gate has passed. It still admits traffic.
	Degraded State = "degraded"
)

// Resource is something that a gate waits for.
type Resource struct {
	Gate Gate
	Name string
	// Waivable lets the gate do without it once the deadline has passed.
	Waivable bool
	// Optional means that the gate never waits for it. Its failure only makes the gate degraded.
	Optional bool
}

// Options configure a Tracker.
type Options struct {
	// Deadline is how long a gate waits before it reads as stalled. The default is 60 s.
	Deadline time.Duration
	// Logger is told of each change.
	Logger *slog.Logger
	// OnReady is told when readiness changes. It must not call the Tracker.
	OnReady func(ready bool)
}

// Tracker holds the gates. It is safe for concurrent use, and it must be drained to stop its timer.
type Tracker struct {
	opts     Options
	deadline *time.Timer

	mu       sync.Mutex
	gates    []*gate
	overdue  bool
	draining bool
	ready    bool
}

var errNoReport = errors.New("no answer yet")

// New returns a tracker whose gates wait for resources. A gate that has none has passed.
func New(opts Options, resources ...Resource) *Tracker {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	t := &Tracker{opts: opts}
	for _, name := range []Gate{Bootstrapped, Servable, ListenersBound, ProvidersWarmed} {
		g := &gate{name: name, created: time.Now(), state: Waiting, since: time.Now(), failing: map[Resource]error{}}
		for _, r := range resources {
			if r.Gate == name && !r.Optional {
				g.failing[r] = errNoReport
			}
		}
		t.gates = append(t.gates, g)
	}
	t.update(func() {
		t.deadline = time.AfterFunc(cmp.Or(opts.Deadline, time.Minute), func() { t.update(func() { t.overdue = true }) })
	})
	return t
}

// Report records the health of r. A nil error also serves to forget a resource that is gone.
func (t *Tracker) Report(r Resource, err error) {
	t.update(func() {
		for _, g := range t.gates {
			switch {
			case g.name != r.Gate:
			case err == nil:
				delete(g.failing, r)
			default:
				g.failing[r] = err
			}
		}
	})
}

// Drain makes the tracker unready for good.
func (t *Tracker) Drain() {
	t.update(func() {
		t.deadline.Stop()
		t.draining = true
	})
}

// update applies change and evaluates every gate, so that no failing gate hides another's deadline.
func (t *Tracker) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()

	ready := !t.draining
	for _, g := range t.gates {
		g.evaluate(t.overdue, t.opts.Logger)
		ready = ready && g.open
	}
	if ready == t.ready {
		return
	}
	t.ready = ready
	t.opts.Logger.Info("readiness", "ready", ready)
	if t.opts.OnReady != nil {
		t.opts.OnReady(ready)
	}
}
