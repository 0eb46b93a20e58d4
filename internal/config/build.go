package config

import (
	"cmp"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// builder turns the structs of one file into options. Its methods record what is wrong and return
// what they can, so that it goes on to find the rest.
type builder struct {
	doc *spec.Document
	// dir is where a relative path starts from.
	dir      string
	readFile func(path string) ([]byte, error)

	// byIssuer holds the providers that the routes may use. unlisted is nil if they may name no other.
	byIssuer clients
	unlisted *unlistedProviders
	// routesOnly says that the file may leave out its providers, as one for the wiring may.
	routesOnly bool
}

func (b builder) build(f *spec.File, previous *Config) (*Config, error) {
	previous = cmp.Or(previous, &Config{})
	c := &Config{
		Startup: Startup{
			Listen:    b.listen(f.Listen),
			Redis:     b.redis(f.Redis),
			CacheSize: cmp.Or(uint64(f.Cache.MaxSize), cache.DefaultMaxBytes),
			Log:       Log{Text: f.Log.Format == "text", Audit: f.Log.Audit},
			Readiness: Readiness{Deadline: time.Duration(f.Readiness.Deadline), ServeOnDeadline: f.Readiness.OnDeadline == "serve"},
			Shutdown:  Shutdown{Delay: time.Duration(f.Shutdown.Delay), Timeout: time.Duration(f.Shutdown.Timeout)},
		},
		Authz: authz.Config{
			PublicScheme: f.PublicScheme,
			MaxTTL:       time.Duration(f.Cache.MaxTTL),
			StaleIfError: f.Cache.StaleIfError,
			Check: authz.CheckConfig{
				Budget:     time.Duration(f.Check.Budget),
				Wait:       (*time.Duration)(f.Check.Wait),
				MaxWaiting: f.Check.MaxWaiting,
				Always307:  f.Check.Redirect == "307",

				GiveUpAfter:    time.Duration(f.Check.GiveUpAfter),
				MaxHeld:        f.Check.MaxHeld,
				TrustedProxies: int(f.Check.TrustedProxies),
				Metadata:       f.Check.Metadata,
			},
		},
	}
	b.check("log.level", c.Log.Level.UnmarshalText([]byte(f.Log.Level)))
	c.Authz.Keys, c.GeneratedKey = b.keys(f, previous)
	c.Providers, c.providerOptions = b.providers(f.Providers, previous)
	c.Optional = optionalProviders(f.Providers)
	b.unlisted = &unlistedProviders{made: clients{}, previous: previous.unlisted}
	c.Routing = b.routing(f, c.Providers)
	c.Authz.Routes, c.unlisted = c.Own, b.unlisted.made
	for name, client := range c.unlisted {
		if _, taken := c.Providers[name]; taken {
			b.fail(field.Join("providers", name), "a route's validate has this address, and goes by it; rename the provider")
		}
		c.Providers[name] = client
	}
	b.check("", c.Authz.Validate())
	if err := b.doc.Err(); err != nil {
		return nil, err
	}
	c.Warnings = b.doc.Locate(b.doc.Warnings)
	return c, nil
}

// fail records a problem with the key at path.
func (b builder) fail(path, format string, args ...any) { b.doc.Errors.Add(path, format, args...) }

// check records the problems, if any, that a constructor found with the settings under path.
func (b builder) check(path string, err error) { b.doc.Errors.Nest(path, err) }

// warn records what a constructor found doubtful in the settings under path.
func (b builder) warn(path string, warnings field.Errors) { b.doc.Warnings.Nest(path, warnings.Err()) }
