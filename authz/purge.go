package authz

import (
	"context"
	"errors"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// maxPurgeRaces bounds how often a purge starts over because a replica has just cached the token again.
const maxPurgeRaces = 10

// Purge drops the tokens cached for subject from every replica, and returns how many Redis held. If a
// provider would go on exchanging subject for a while after its revocation, the bridge refuses it until then.
func (t *Table) Purge(ctx context.Context, c *cache.Cache, subject string) (int, error) {
	purged, err := c.Purge(ctx, t.CacheKeys(subject)...)
	for scope, rt := range t.exchanges() {
		if until := rt.Exchange.RevocableFrom(subject); err == nil && time.Until(until) > 0 {
			err = refuseUntil(ctx, c, scope.Key(subject), until)
		}
	}
	return purged, err
}

func refuseUntil(ctx context.Context, c *cache.Cache, key cache.Key, until time.Time) error {
	refusal := func(context.Context, bool) cache.Entry {
		return cache.Entry{Kind: cache.Rejection, Expires: until, Value: encodeFailure(&exchange.Error{
			Class: exchange.Rejected, Reason: "the token was purged, and is too new for its provider to honour a revocation",
		})}
	}
	for range maxPurgeRaces {
		stored, _, err := c.Load(ctx, key, refusal).Wait(ctx)
		clear(stored.Value)
		if err != nil || stored.Kind == cache.Rejection && stored.Expires.UnixMilli() >= until.UnixMilli() {
			return err
		}
		if _, err := c.Purge(ctx, key); err != nil {
			return err
		}
	}
	return errors.New("replicas keep caching the token again; run the purge once more")
}
