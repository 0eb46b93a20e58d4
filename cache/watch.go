package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

const (
	probeInterval = 250 * time.Millisecond
	// fullFor steadies the report on a Redis that hovers at maxmemory, where some probes find room.
	fullFor = 2 * time.Second
)

// watch probes Redis until ctx ends. It closes the breaker, and applies other replicas' evictions and revocations.
// Only failing calls open the breaker, as a probe may have met one bad connection.
func (c *Cache) watch(ctx context.Context, report func(error)) {
	var cursor string
	var lastFull time.Time
	for {
		started := time.Now()
		err := redisError(c.redis.probe(ctx))
		took := time.Since(started)
		if errors.Is(err, ErrRedisFull) {
			lastFull, err = time.Now(), nil
		}
		if err == nil {
			c.retryDeletes(ctx)
			cursor, err = c.applyEvictions(ctx, cursor)
		}
		if err == nil {
			err = c.syncRevocations(ctx)
		}
		if ctx.Err() != nil {
			return
		}

		if err == nil {
			err = c.redis.breaker.probed(took)
		}
		if err == nil && time.Since(lastFull) < fullFor {
			err = ErrRedisFull
		}
		if report != nil {
			report(err)
		}
		if !backoff.Sleep(ctx, probeInterval) {
			return
		}
	}
}

// probe publishes the heartbeat. Then it writes and reads through the same commands as real work, so
// that it meets the same ACL and the same lack of room.
func (r *redisStore) probe(ctx context.Context) error {
	const script = `
local sent = ARGV[3] ~= '' and redis.pcall('PUBLISH', ARGV[2], ARGV[3])
redis.call('SET', KEYS[1], ARGV[1], 'PX', 1000)
redis.call('PEXPIRE', KEYS[1], 1000)
local value = redis.call('GET', KEYS[1])
redis.call('DEL', KEYS[1])
return {value, type(sent) == 'table' and sent.err or ''}`
	ctx, cancel := context.WithTimeout(ctx, r.breaker.silence)
	defer cancel()
	nonce := rand.Text()
	reply, err := r.client.Eval(ctx, script, []string{keyPrefix + "probe:" + nonce}, nonce, r.events.channel, r.events.heartbeat()).StringSlice()
	switch {
	case err != nil:
		return err
	case len(reply) != 2 || reply[0] != nonce:
		return errors.New("a value that was written came back changed")
	case reply[1] != "":
		r.events.refused(errors.New(reply[1]))
	}
	return nil
}
