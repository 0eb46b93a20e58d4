package authz

import (
	"cmp"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

const maxGiveUpAfter = 5 * time.Minute

// ConfigError is one bad setting: Path is its key in the configuration file, and Message says how to
// mend it. [errors.As] finds a *ConfigError in the errors of [Compile], [Config.Validate], [New] and
// [Authorizer.Update]. Such an error lists every bad setting, through Unwrap() []error.
type ConfigError = field.Error

// Config is what can change while an Authorizer serves.
type Config struct {
	Routes *Table
	// Keys seal tickets, and are 32 bytes each. The first seals, and all open.
	Keys [][]byte
	// PublicScheme is how clients reach the gateway: "https", the default, or "http".
	PublicScheme string
	// MaxTTL bounds how long a token is cached, and so how late a revocation is seen. The default is 15 m.
	MaxTTL time.Duration
	// StaleIfError serves a token past MaxTTL, for as long as it is valid, while its provider is unavailable.
	StaleIfError bool
	Check        CheckConfig
}

// CheckConfig says how a cold request waits.
type CheckConfig struct {
	// Budget is the time that the gateway allows. The default is Envoy's 200 ms.
	Budget time.Duration
	// Wait is the longest that a miss waits before it is redirected. The default is Budget less 80 ms.
	Wait *time.Duration
	// MaxWaiting bounds the Checks that wait at once. The default is 128.
	MaxWaiting int
	// Always307 redirects GET and HEAD with 307 too, for APIs that stream a GET's body.
	Always307 bool

	// GiveUpAfter is the longest that a request is kept waiting, in all. The default is 30 s.
	GiveUpAfter time.Duration
	// MaxHeld bounds the requests that wait in hold mode and on the slow path. The default is 768,
	// divided by the number of replicas that share Redis.
	MaxHeld int
	// TrustedProxies is how many proxies in front of the gateway add to X-Forwarded-For.
	TrustedProxies int
	// Metadata gives Envoy the caller, the route and the outcome of each gRPC Check as dynamic metadata.
	// [Options.Audit] does so too.
	Metadata bool
}

// Validate checks the settings other than Routes and Keys. Errors name their configuration keys.
func (c Config) Validate() error {
	var errs field.Errors
	c = c.WithDefaults()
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
	if c.Check.GiveUpAfter < 0 || c.Check.GiveUpAfter > maxGiveUpAfter {
		errs.Add("check.giveUpAfter", "must be a positive time of at most 5m")
	}
	if c.Check.MaxHeld < 0 {
		errs.Add("check.maxHeld", "must be at least 1")
	}
	if c.Check.TrustedProxies < 0 {
		errs.Add("check.trustedProxies", "must not be negative")
	}
	return errs.Err()
}

// WithDefaults returns c as an Authorizer would use it.
func (c Config) WithDefaults() Config {
	c.PublicScheme = cmp.Or(c.PublicScheme, "https")
	c.MaxTTL = cmp.Or(c.MaxTTL, 15*time.Minute)
	c.Check.Budget = cmp.Or(c.Check.Budget, 200*time.Millisecond)
	c.Check.Wait = cmp.Or(c.Check.Wait, new(max(c.Check.Budget-checkMargin, 0)))
	c.Check.MaxWaiting = cmp.Or(c.Check.MaxWaiting, 128)
	c.Check.GiveUpAfter = cmp.Or(c.Check.GiveUpAfter, 30*time.Second)
	return c
}
