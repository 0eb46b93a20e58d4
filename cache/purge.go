package cache

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// PurgeDelay is how long a replica that can reach Redis may take to act on a purge.
const PurgeDelay = 4 * probeInterval

// purgeBatch is how many keys are deleted in one round trip.
const purgeBatch = 1000

// Purge drops the entries under keys from every replica, and returns how many Redis held.
func (c *Cache) Purge(ctx context.Context, keys ...Key) (purged int, err error) {
	names := make([]name, len(keys))
	for i, key := range keys {
		names[i] = key.name
	}
	defer c.evict(names...)
	if c.redis == nil || len(names) == 0 {
		return 0, nil
	}
	for batch := range slices.Chunk(names, purgeBatch) {
		deleted, err := c.redis.deleteTokens(ctx, batch)
		if purged += deleted; err != nil {
			return purged, err
		}
	}
	return purged, c.redis.announceNames(ctx, names)
}

// PurgeAll drops every entry from every replica, and returns how many Redis held. Records stay, and so
// do rejections, since one may be all that refuses a revoked token.
func (c *Cache) PurgeAll(ctx context.Context) (purged int, err error) {
	defer c.evictAll()
	if c.redis == nil {
		return 0, nil
	}
	for _, space := range []string{historySpace, extraSpace(tokenSpace)} {
		if _, err = c.redis.deleteSpace(ctx, space); err != nil {
			return 0, redisError(err)
		}
	}
	if purged, err = c.redis.deleteSpace(ctx, tokenSpace); err != nil {
		return purged, redisError(err)
	}
	return purged, c.redis.breaker.doPatiently(ctx, c.redis.announcement("", everything))
}

// deleteTokens deletes all that Redis holds for the entries under names, and counts the entries.
func (r *redisStore) deleteTokens(ctx context.Context, names []name) (deleted int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	err = r.breaker.doPatiently(ctx, func(ctx context.Context) error {
		pipe := r.client.Pipeline()
		entries := make([]*redis.IntCmd, len(names))
		for i, n := range names {
			entries[i] = pipe.Del(ctx, redisKey(tokenSpace, n))
			pipe.Del(ctx, redisKey(historySpace, n), redisKey(extraSpace(tokenSpace), n))
		}
		_, err := pipe.Exec(ctx)
		for _, entry := range entries {
			deleted += int(entry.Val())
		}
		return err
	})
	return deleted, err
}

// deleteUnlessScript spares a value that starts with ARGV[1].
const deleteUnlessScript = `
if string.sub(redis.call('GET', KEYS[1]) or '', 1, #ARGV[1]) == ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])`

// deleteSpace deletes all but the rejections.
func (r *redisStore) deleteSpace(ctx context.Context, space string) (int, error) {
	var deleted atomic.Int64
	err := r.eachPrimary(ctx, func(ctx context.Context, node redis.Cmdable) error {
		for cursor := uint64(0); ; {
			keys, next, err := node.Scan(ctx, cursor, keyPrefix+space+":*", purgeBatch).Result()
			if err != nil {
				return err
			}
			// One call for each key, since a cluster refuses one that spans slots.
			pipe := node.Pipeline()
			results := make([]*redis.Cmd, len(keys))
			for i, key := range keys {
				results[i] = pipe.Eval(ctx, deleteUnlessScript, []string{key}, []byte{formatVersion, byte(Rejection)})
			}
			if _, err := pipe.Exec(ctx); err != nil {
				return err
			}
			for _, result := range results {
				n, _ := result.Int64() // Exec has reported any error
				deleted.Add(n)
			}
			if cursor = next; cursor == 0 {
				return nil
			}
		}
	})
	return int(deleted.Load()), err
}
