package authz

import (
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/authz/internal/held"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/authz/internal/ticket"
	"github.com/authzbridge/authzbridge/authz/internal/timing"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/bounded"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Options are what an Authorizer keeps for its whole life.
type Options struct {
	Cache *cache.Cache
	// Sessions is needed only by routes with Login.
	Sessions Sessions

	// The rest are optional.
	Logger *slog.Logger
	// Audit gets one line for each decision, which says who the caller is, in place of Logger's.
	Audit   *slog.Logger
	Metrics prometheus.Registerer
	Tracing trace.TracerProvider
}

// Authorizer makes the decision, and serves it over each protocol. It is safe for concurrent use.
type Authorizer struct {
	cache     *cache.Cache
	sessions  Sessions
	telemetry *telemetry.Recorder
	audits    bool

	live atomic.Pointer[snapshot]
	// waiting counts the gRPC Checks that wait for a provider.
	waiting        atomic.Int64
	logoutsWaiting atomic.Int64
	held           *held.Pool
	lag            timing.Lag
	clocks         *timing.Clocks
	rush           *timing.Rush
	postponed      *postponed
	profiles       *bounded.Map[profileKey, *profile]
	issuers        *issuerMemory
}

// snapshot is an Authorizer under one Config. A request is decided by one from start to end.
type snapshot struct {
	*Authorizer
	Config
	tickets ticket.Sealer
}

// New returns an Authorizer that serves config.
func New(opts Options, config Config) (*Authorizer, error) {
	if opts.Cache == nil {
		return nil, &ConfigError{Message: "a cache is required"}
	}
	a := &Authorizer{
		cache: opts.Cache, sessions: opts.Sessions, audits: opts.Audit != nil,
		held: new(held.Pool), clocks: new(timing.Clocks), rush: new(timing.Rush), postponed: new(postponed),
		profiles: bounded.New[profileKey, *profile](opts.Cache.MaxBytes()/profileShare, nil),
		issuers:  newIssuerMemory(opts.Cache.MaxBytes() / issuerShare),
	}
	if err := a.Update(config); err != nil {
		return nil, err
	}
	a.telemetry = telemetry.New(opts.Logger, opts.Audit, opts.Metrics, opts.Tracing, a.state)
	a.lag.Watch()
	return a, nil
}

// state is what the gauges show.
func (a *Authorizer) state() telemetry.State {
	s := a.live.Load()
	wait, _, lagMargin := s.checkWait(s.Check.Budget)
	state := telemetry.State{
		Budget: s.Check.Budget, Wait: max(wait-lagMargin, 0), Waiting: int(a.waiting.Load()), ClockBehind: a.clocks.Behind(),
	}
	for _, provider := range s.Routes.providers {
		name, health := provider.Name(), provider.Health()
		state.Providers = append(state.Providers, telemetry.ProviderState{
			Name: name, Held: a.held.Count(name), Queued: health.Queued, Down: health.Outage != nil,
		})
	}
	return state
}

// Update puts config in force at once, or on an error keeps the old one.
func (a *Authorizer) Update(config Config) error {
	var errs field.Errors
	errs.Nest("", config.Validate())
	if config.Routes == nil {
		errs.Add("routes", "a table of routes is required")
	} else if len(config.Routes.logins) > 0 && a.sessions == nil {
		errs.Add("routes", "a route has Login, but there are no Sessions")
	}
	tickets, err := ticket.NewSealer(config.Keys)
	errs.Nest("keys", err)
	if len(errs) > 0 {
		return errs
	}
	config = config.WithDefaults()
	a.cache.KeepRevocations(config.longestLife())
	if before := a.live.Swap(&snapshot{a, config, tickets}); before != nil {
		names := make(map[string]bool, len(config.Routes.routes))
		for _, rt := range config.Routes.routes {
			names[rt.Name] = true
		}
		a.telemetry.ForgetRoutes(func(name string) bool { return !names[name] })
	}
	return nil
}
