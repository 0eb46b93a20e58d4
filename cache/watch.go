package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

const (
	probeInterval = 250 * time.Millisecond
	// A probe may have to connect and authenticate, which an ordinary call has no time for.
	probeTimeout = time.Second
)

// watch probes Redis until ctx ends. It works the breaker, and applies other replicas' evictions.
func (c *Cache) watch(ctx context.Context, report func(error)) {
	cursor := "0"
	for {
		probeCtx, cancel := context.WithTimeout(ctx, max(probeTimeout, 2*c.redis.breaker.timeout))
		started := time.Now()
		err := c.redis.probe(probeCtx)
		took := time.Since(started)
		if err == nil {
			cursor, err = c.applyEvictions(probeCtx, cursor)
		}
		cancel()
		if ctx.Err() != nil {
			return
		}

		// Only failing calls open the breaker, as this probe may have met one bad connection.
		switch b := c.redis.breaker; {
		case err != nil:
			err = redisError(err)
		case took <= b.timeout:
			b.set(nil)
		case b.fault.Load() != nil:
			err = errors.New("redis: answering, but slower than redis.timeout")
		}
		if report != nil {
			report(err)
		}
		if !sleep(ctx, probeInterval) {
			return
		}
	}
}

// probe writes and reads through the same commands as real work, so that it meets the same ACL.
// It also publishes the heartbeat.
func (r *redisStore) probe(ctx context.Context) error {
	const script = `
redis.call('SET', KEYS[1], ARGV[1], 'PX', 1000)
redis.call('PEXPIRE', KEYS[1], 1000)
local value = redis.call('GET', KEYS[1])
redis.call('DEL', KEYS[1])
local sent = ARGV[3] ~= '' and redis.pcall('PUBLISH', ARGV[2], ARGV[3])
return {value, type(sent) == 'table' and sent.err or ''}`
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

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
