package authz

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/seal"
)

// Options are what an Authorizer keeps for its whole life.
type Options struct {
	Cache *cache.Cache
	// Sessions is needed only by routes with Login.
	Sessions Sessions

	// The rest are optional.
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	Tracing trace.TracerProvider
}

// Config is what can change while an Authorizer serves.
type Config struct {
	Routes *Table
	// Keys seal tickets, and are 32 bytes each. The first seals, and all open.
	Keys [][]byte
	// PublicScheme is how clients reach the gateway: "https", the default, or "http".
	PublicScheme string
	// MaxTTL bounds how long a token is cached, and so how late a revocation is seen. The default is 15 m.
	MaxTTL time.Duration
	Check  CheckConfig
}

// CheckConfig tunes the gRPC Check.
type CheckConfig struct {
	// Budget is the time that the gateway allows. The default is Envoy's 200 ms.
	Budget time.Duration
	// Wait is how long a miss waits before it is redirected. The default is Budget less 80 ms.
	Wait *time.Duration
	// MaxWaiting bounds the Checks that wait at once. The default is 128.
	MaxWaiting int
	// Always307 redirects GET and HEAD with 307 too, for APIs that stream a GET's body.
	Always307 bool
}

// Validate checks the settings other than Routes and Keys. Errors name their configuration keys.
func (c Config) Validate() error {
	var errs field.Errors
	c.applyDefaults()
	if c.PublicScheme != "https" && c.PublicScheme != "http" {
		errs.Add("publicScheme", "use https or http")
	}
	if c.MaxTTL < 2*cache.MinLife {
		errs.Add("cache.maxTTL", "must be at least %s, so that a token outlives a redirect", 2*cache.MinLife)
	}
	if c.Check.Budget < 10*time.Millisecond {
		errs.Add("check.budget", "must be at least 10ms; it is the gateway's timeout for a Check")
	} else if *c.Check.Wait < 0 || *c.Check.Wait >= c.Check.Budget {
		errs.Add("check.wait", "must be less than check.budget (%s), with room for the answer to travel", c.Check.Budget)
	}
	if c.Check.MaxWaiting < 0 {
		errs.Add("check.maxWaiting", "must be at least 1")
	}
	return errs.Err()
}

func (c *Config) applyDefaults() {
	c.PublicScheme = cmp.Or(c.PublicScheme, "https")
	c.MaxTTL = cmp.Or(c.MaxTTL, 15*time.Minute)
	c.Check.Budget = cmp.Or(c.Check.Budget, 200*time.Millisecond)
	c.Check.Wait = cmp.Or(c.Check.Wait, new(max(c.Check.Budget-checkMargin, 0)))
	c.Check.MaxWaiting = cmp.Or(c.Check.MaxWaiting, 128)
}

// Authorizer makes the decision, and serves it over each protocol. It is safe for concurrent use.
type Authorizer struct {
	cache    *cache.Cache
	sessions Sessions
	log      *slog.Logger
	metrics  *metrics
	tracer   trace.Tracer // nil unless tracing is on

	live atomic.Pointer[snapshot]
	// waiting counts the gRPC Checks that wait for a provider.
	waiting atomic.Int64
}

// snapshot is one Config, ready for use. A request sees one from start to end.
type snapshot struct {
	Config
	tickets *seal.Ring
}

// New returns an Authorizer that serves config.
func New(opts Options, config Config) (*Authorizer, error) {
	if opts.Cache == nil {
		return nil, errors.New("a cache is required")
	}
	a := &Authorizer{cache: opts.Cache, sessions: opts.Sessions, log: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))}
	if opts.Tracing != nil {
		a.tracer = opts.Tracing.Tracer("github.com/authzbridge/authzbridge/authz")
	}
	if err := a.Update(config); err != nil {
		return nil, err
	}
	a.metrics = newMetrics(opts.Metrics, a)
	return a, nil
}

// Update puts config in force at once, or on an error keeps the old one.
func (a *Authorizer) Update(config Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	if config.Routes == nil {
		return errors.New("a table of routes is required")
	}
	if config.Routes.hasLogin && a.sessions == nil {
		return errors.New("a route has Login, but there are no Sessions")
	}
	tickets, err := seal.NewRing("ticket", config.Keys)
	if err != nil {
		return err
	}
	config.applyDefaults()
	a.live.Store(&snapshot{config, tickets})
	return nil
}

// PublicHandler serves /_bridge/. The gateway routes that to it without the authorization filter.
// It never returns a token.
func (a *Authorizer) PublicHandler() http.Handler { return http.HandlerFunc(a.servePublic) }

// HoldHandler serves /check and /forward-auth. It returns tokens, so only the gateway may reach it.
func (a *Authorizer) HoldHandler() http.Handler { return http.HandlerFunc(a.serveHold) }
