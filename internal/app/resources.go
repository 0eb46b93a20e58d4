package app

import (
	"context"
	"time"

	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/readiness"
)

// resources lists what each gate waits for.
func resources(cfg *config.Config) []readiness.Resource {
	all := []readiness.Resource{configResource(), routesResource(), keySetsResource(cfg.Readiness)}
	if cfg.Redis != nil {
		all = append(all, redisResource(cfg.Redis))
	}
	if cfg.Kubernetes != nil {
		all = append(all, objectsResource())
	}
	for _, l := range cfg.Listen.All() {
		all = append(all, listenerResource(l))
	}
	for name := range cfg.Providers {
		all = append(all, providerResource(name, cfg.Optional[name], cfg.Readiness))
	}
	return all
}

// confirm reports the results of check to r's gate until one is good.
func (a *app) confirm(ctx context.Context, r readiness.Resource, check func() error) {
	for {
		err := check()
		if ctx.Err() != nil {
			return
		}
		if a.gates.Report(r, err); err == nil {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func configResource() readiness.Resource {
	return readiness.Resource{Gate: readiness.Bootstrapped, Name: "configuration"}
}

func routesResource() readiness.Resource {
	return readiness.Resource{Gate: readiness.Servable, Name: "routes"}
}

// The first list is never waived: without it a protected route could be missing beside a public one.
func objectsResource() readiness.Resource {
	return readiness.Resource{Gate: readiness.Servable, Name: "BridgeRoutes"}
}

func redisResource(r *config.Redis) readiness.Resource {
	return readiness.Resource{Gate: readiness.Servable, Name: r.String(), Waivable: true}
}

func listenerResource(l config.Listener) readiness.Resource {
	return readiness.Resource{Gate: readiness.ListenersBound, Name: l.Key}
}

func keySetsResource(r config.Readiness) readiness.Resource {
	return readiness.Resource{Gate: readiness.ProvidersWarmed, Name: "key sets", Waivable: r.ServeOnDeadline}
}

// A provider is not waived by default, so that a mistyped URL cannot replace working replicas.
func providerResource(name string, optional bool, r config.Readiness) readiness.Resource {
	return readiness.Resource{Gate: readiness.ProvidersWarmed, Name: "provider " + name, Waivable: r.ServeOnDeadline, Optional: optional}
}
