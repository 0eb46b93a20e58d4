package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const maxReplicas = 32

// Scenario is a rig, a load and a fault.
type Scenario struct {
	Name, About string

	options  rig.Options
	load     Load
	badShare float64
	// startCold leaves out the warming of returning callers.
	startCold bool
	fault     func(*script) error
}

// Scenarios returns them all.
func Scenarios() []Scenario {
	var failover redisFailover
	return []Scenario{
		{Name: "inline-baseline", About: "No bridge: the exchange runs inside Check, so Envoy drops cold requests.",
			options: rig.Options{Inline: true}, startCold: true},
		{Name: "cold-start", About: "Traffic begins the moment new replicas are ready, with empty caches.",
			load: Load{Cold: new(0.5)}, startCold: true},
		{Name: "stampede", About: "Bursts of 200 requests, each burst with one cold token.",
			load: Load{Burst: 200, Cold: new(1.0)}, startCold: true},
		{Name: "steady", About: "Returning callers and a few new ones, with no fault."},
		{Name: "expiry-wave", About: "Tokens that were issued together, and live for 4 s, expire under load.",
			options: rig.Options{Provider: idp.Options{Lifetime: shortLifetime}}, fault: outliveTokens},
		{Name: "rolling-restart", About: "Every replica is replaced in turn.", fault: rollReplicas},
		{Name: "redis-stall", About: "Redis is frozen for a third of the run, with its connections open.", fault: stallRedis},
		{Name: "redis-failover", About: "The Redis primary gets SIGKILL, and sentinels promote its replica.",
			options: rig.Options{Prepare: failover.prepare}, fault: failover.fault},
		{Name: "slow-provider", About: "Exchanges take 3 s for a third of the run.", fault: slowProvider},
		{Name: "provider-outage", About: "The provider is down for a third of the run. Cold requests are held until it is back.",
			fault: stopProvider},
		{Name: "bad-token-flood", About: "Four requests in five carry a new garbage token, which must get 401.",
			load: Load{Rate: 500}, badShare: 0.8},
		{Name: "replica-kill", About: "One of two replicas gets SIGKILL, and Envoy lists it for a third of the run more.",
			options: rig.Options{Replicas: 2, Retries: true}, fault: killReplica},
	}
}

// FindScenario returns the scenario of that name.
func FindScenario(name string) (Scenario, error) {
	var names []string
	for _, s := range Scenarios() {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Scenario{}, fmt.Errorf("no scenario is called %q; choose from %s", name, strings.Join(names, ", "))
}

func rigLoad() Load {
	methods := []string{http.MethodGet, http.MethodGet, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete}
	return Load{Rate: 200, Methods: methods}.or(defaultLoad())
}

// Setup says what a scenario runs on.
type Setup struct {
	// Binary is the bridge. By default it is built from the checkout.
	Binary string
	// Replicas defaults to three, or the scenario's own number.
	Replicas int
}

// Run starts a rig, plays the scenario and stops the rig. What load leaves unset is the scenario's own.
func (s Scenario) Run(ctx context.Context, setup Setup, load Load, progress io.Writer) (*Report, error) {
	load = load.or(s.load).or(rigLoad())
	if err := load.validate(); err != nil {
		return nil, err
	}
	options := s.options
	options.Replicas, options.Redis = cmp.Or(setup.Replicas, options.Replicas, 3), !options.Inline && options.Prepare == nil
	if options.Replicas < 1 || options.Replicas > maxReplicas || options.Replicas == 1 && s.Name == "replica-kill" {
		return nil, errors.New("--replicas must be from 1 to 32, and at least 2 for replica-kill")
	}

	scratch, err := rig.Empty()
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	if options.Binary, err = provide(scratch.Dir, setup.Binary, !options.Inline, progress); err != nil {
		return nil, err
	}
	r, err := rig.Start(options)
	if err != nil {
		return nil, err
	}
	defer r.Close()

	stage := NewStage(r, progress)
	if !s.startCold {
		if err := stage.Warm(); err != nil {
			return nil, err
		}
	}
	return stage.play(ctx, s, load)
}
