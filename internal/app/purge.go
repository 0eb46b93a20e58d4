package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config"
)

// Purge drops from every replica the tokens cached for a caller's token, or all tokens if that is empty.
// It returns how many Redis held.
func Purge(ctx context.Context, cfg *config.Config, token string) (purged int, err error) {
	err = tellReplicas(ctx, cfg, func(c *cache.Cache) (err error) {
		if token == "" {
			purged, err = c.PurgeAll(ctx)
		} else {
			purged, err = purgeToken(ctx, cfg, c, token)
		}
		return err
	})
	return purged, err
}

// PurgeSubject ends a person's sessions and cached tokens on every replica. An empty issuer is any.
func PurgeSubject(ctx context.Context, cfg *config.Config, issuer, subject string) error {
	return tellReplicas(ctx, cfg, func(c *cache.Cache) error {
		return c.Revoke(ctx, cache.Revocation{Owner: cache.Owner{Issuer: issuer, Subject: subject}})
	})
}

// tellReplicas runs tell on the cache that the replicas share, and returns once they have had time to follow.
func tellReplicas(ctx context.Context, cfg *config.Config, tell func(*cache.Cache) error) (err error) {
	if cfg.Redis == nil {
		return errors.New("purge reaches the replicas through Redis, and none is configured; restart the bridge to empty its cache")
	}
	cfg.Redis.Timeout = max(cfg.Redis.Timeout, 5*time.Second) // no Check is waiting
	c, closeCache, err := OpenCache(cfg, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeCache(ctx)) }()
	if err = tell(c); err == nil {
		time.Sleep(cache.PurgeDelay)
	}
	return err
}

// purgeToken needs every route, as each exchange has its own entries.
func purgeToken(ctx context.Context, cfg *config.Config, c *cache.Cache, subject string) (int, error) {
	objects, err := ListObjects(ctx, cfg.Routing)
	if err != nil {
		return 0, fmt.Errorf("%w; or use --all, which needs no routes", err)
	}
	table, reports, err := JoinTeams(cfg.Routing, objects)
	if err != nil {
		return 0, err
	}
	purged, err := table.Purge(ctx, c, subject)
	for _, report := range reports {
		if err == nil && report.Problem != nil && report.Team != "" {
			err = fmt.Errorf("purged %d entries, but not those of an earlier version of %s of team %s, which is refused now; use --all", purged, report.Source, report.Team)
		}
	}
	return purged, err
}
