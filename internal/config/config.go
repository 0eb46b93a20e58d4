// Package config turns the configuration file into the options of the other packages.
//
// It runs their real constructors, none of which touches the network, so `validate` cannot drift
// from `serve`. Every problem is reported at once, with its line, key and remedy.
package config

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/seal"
)

// Config is a file that has been checked and compiled.
type Config struct {
	Startup
	// Authz holds the routes and the keys.
	Authz authz.Config
	// Routes are the routes as they were written.
	Routes    []authz.Route
	Providers map[string]*exchange.Client
	// GeneratedKey reports that the file has no keys, so that one was made for this process.
	GeneratedKey bool

	providerOptions map[string]exchange.Options
}

// Startup is the part of the configuration that a reload cannot change.
type Startup struct {
	Listen    Listen
	Redis     *Redis
	CacheSize uint64
	Log       Log
	Readiness Readiness
	Shutdown  Shutdown
}

// Log says what is logged, and how.
type Log struct {
	Level slog.Level
	Text  bool
}

// Readiness tunes the gates.
type Readiness struct {
	Deadline time.Duration
	// ServeOnDeadline waives the providers at the deadline, as Redis always is.
	ServeOnDeadline bool
}

// Shutdown is how long a replica serves on after SIGTERM, and how long it may then take to drain.
type Shutdown struct{ Delay, Timeout time.Duration }

// Load reads the file at path. From previous, which may be nil, it keeps a generated key and the
// providers that have not changed, with their connections. It returns the files that it read even
// on an error, since a change to any may mend it.
func Load(path string, previous *Config) (*Config, Sources, error) {
	d := &decoder{dir: filepath.Dir(path), lines: map[string]int{}}
	root, err := d.parse(path)
	if err != nil {
		return nil, d.sources, err
	}

	c := &Config{}
	previous = cmp.Or(previous, &Config{})
	root.object(func(o *object) {
		c.Listen = decodeListen(o.get("listen"))
		c.Redis = decodeRedis(o.get("redis"))
		c.decodeKeys(o.get("keys"), previous)
		c.decodeTuning(o)
		c.decodeProviders(o.get("providers"), previous)
		c.decodeRoutes(o.get("routes"))
	})
	d.errs.Nest("", c.Authz.Validate())
	if len(d.errs) > 0 {
		return nil, d.sources, d.report(path)
	}
	return c, d.sources, nil
}

func (c *Config) decodeKeys(n node, previous *Config) {
	for _, item := range n.items() {
		if key := item.key(); key != nil {
			c.Authz.Keys = append(c.Authz.Keys, key)
		}
	}
	switch {
	case len(n.items()) > 0:
	case c.Redis != nil:
		n.fail("replicas that share Redis need the same key; make one with `authzbridge keygen`, and add keys: [{env: BRIDGE_KEY}]")
	case previous.GeneratedKey:
		c.Authz.Keys, c.GeneratedKey = previous.Authz.Keys, true
	default:
		c.Authz.Keys, c.GeneratedKey = [][]byte{seal.NewKey()}, true
	}
}

func (c *Config) decodeTuning(root *object) {
	c.CacheSize = cache.DefaultMaxBytes
	c.Readiness.Deadline = time.Minute
	c.Shutdown = Shutdown{Delay: 5 * time.Second, Timeout: 20 * time.Second}

	c.Authz.PublicScheme = root.get("publicScheme").oneOf("https", "http")
	root.get("check").object(func(o *object) {
		c.Authz.Check = authz.CheckConfig{
			Budget:     o.get("budget").positiveDuration(),
			MaxWaiting: o.get("maxWaiting").count(),
			Always307:  o.get("redirect").oneOf("auto", "307") == "307",
		}
		if wait := o.get("wait"); wait.isSet() {
			c.Authz.Check.Wait = new(wait.duration())
		}
	})
	root.get("cache").object(func(o *object) {
		c.Authz.MaxTTL = o.get("maxTTL").positiveDuration()
		c.CacheSize = cmp.Or(o.get("maxSize").size(), c.CacheSize)
	})
	root.get("readiness").object(func(o *object) {
		c.Readiness.Deadline = cmp.Or(o.get("deadline").positiveDuration(), c.Readiness.Deadline)
		c.Readiness.ServeOnDeadline = o.get("onDeadline").oneOf("wait", "serve") == "serve"
	})
	root.get("shutdown").object(func(o *object) {
		if delay := o.get("delay"); delay.isSet() {
			c.Shutdown.Delay = delay.duration()
		}
		c.Shutdown.Timeout = cmp.Or(o.get("timeout").positiveDuration(), c.Shutdown.Timeout)
	})
	root.get("log").object(func(o *object) {
		_ = c.Log.Level.UnmarshalText([]byte(o.get("level").oneOf("info", "debug", "warn", "error"))) // each is a level
		c.Log.Text = o.get("format").oneOf("json", "text") == "text"
	})
}
