package app

import (
	"context"
	"errors"
	"slices"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/readiness"
)

// OpenCache is openCache for a command, which is not one of the replicas.
func OpenCache(cfg *config.Config, onRedis func(error)) (*cache.Cache, func(context.Context) error, error) {
	return openCache(cfg, cache.Options{OnRedis: onRedis, Transient: true})
}

// openCache completes opts from cfg. It returns the cache, and the function that closes it and its Redis.
func openCache(cfg *config.Config, opts cache.Options) (*cache.Cache, func(context.Context) error, error) {
	opts.Keys, opts.MaxBytes = cfg.Authz.Keys, cfg.CacheSize
	closeRedis := func() {}
	if cfg.Redis != nil {
		opts.Redis, opts.RedisTimeout = cfg.Redis.NewClient(), cfg.Redis.Timeout
		closeRedis = func() { _ = opts.Redis.Close() } // nothing is left to do about it
	}
	c, err := cache.New(opts)
	if err != nil {
		closeRedis()
		return nil, nil, err
	}
	return c, func(ctx context.Context) error {
		defer closeRedis()
		return c.Close(ctx)
	}, nil
}

// reportRedis takes the result of each probe to the metrics and to r's gate.
func (a *app) reportRedis(r readiness.Resource, err error) {
	a.metrics.setRedis(err)
	// A full Redis still serves what it holds, so the gate passes first, and then reads as degraded.
	if errors.Is(err, cache.ErrRedisFull) && !slices.ContainsFunc(a.gates.Status().Gates, func(g readiness.GateStatus) bool {
		return g.Name == r.Gate && g.State == readiness.Degraded
	}) {
		a.gates.Report(r, nil)
	}
	a.gates.Report(r, err)
}
