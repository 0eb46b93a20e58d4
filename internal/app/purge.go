package app

import (
	"context"
	"errors"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config"
)

// Purge drops from every replica the tokens cached for subject, or all tokens if that is empty. It
// returns how many Redis held, once the replicas have had time to follow.
func Purge(ctx context.Context, cfg *config.Config, subject string) (purged int, err error) {
	if cfg.Redis == nil {
		return 0, errors.New("purge reaches the replicas through Redis, and none is configured; restart the bridge to empty its cache")
	}
	cfg.Redis.Timeout = max(cfg.Redis.Timeout, 5*time.Second) // no Check is waiting
	c, closeCache, err := OpenCache(cfg, nil)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, closeCache(ctx)) }()

	if subject == "" {
		purged, err = c.PurgeAll(ctx)
	} else {
		purged, err = cfg.Authz.Routes.Purge(ctx, c, subject)
	}
	if err == nil {
		time.Sleep(cache.PurgeDelay)
	}
	return purged, err
}
