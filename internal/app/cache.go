package app

import (
	"context"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config"
)

// OpenCache is openCache for a command, which is not one of the replicas.
func OpenCache(cfg *config.Config, onRedis func(error)) (*cache.Cache, func(context.Context) error, error) {
	return openCache(cfg, cache.Options{OnRedis: onRedis, NoEvents: true})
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
