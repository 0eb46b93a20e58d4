package cache

import (
	"context"
	"time"
)

// A key's history is a sealed value that outlives its token. That it exists shows the credential to be
// good, and it holds the token itself if that may be served stale. A rejection or a purge deletes it.
// It is kept in Redis, or in memory if there is none. In memory, one that holds no token is only a mark.
const (
	historySpace = "history"
	// historyTTL is how long a key is remembered after its token's entry has ended.
	historyTTL   = time.Hour
	historyBytes = 16 << 20
	// A mark takes about markBytes, with the room that its map keeps spare.
	maxMarks, markBytes = 50_000, 64
	// maxUndeleted bounds the histories that wait to be deleted from a Redis that is failing.
	maxUndeleted = 4096
	// staleTTL is how long a stale token stays in memory before its history is read again.
	staleTTL = 3 * time.Second
)

// Stale returns the token under key whose entry has ended, if its [Entry.StaleUntil] has not passed,
// or else ErrNotFound. It asks Redis. Lookup then finds the token for a few seconds, due for a refresh.
func (c *Cache) Stale(ctx context.Context, key Key) Flight[Entry] {
	return c.entryFlight(key, c.startFlight(ctx, "stale", key, func(ctx context.Context) (flightResult, error) {
		sealed, err := c.getHistory(ctx, key)
		if err != nil {
			return flightResult{}, err
		}
		p, ok := c.openLive(key, sealed)
		defer clear(p.Value)
		life := min(time.Until(p.RefreshAt), staleTTL)
		if !ok || p.Kind != history || life < 2*MinLife {
			return flightResult{}, ErrNotFound
		}

		now := time.Now()
		sealed = c.seal(key, Entry{Kind: Token, Value: p.Value, Extra: p.Extra, Origin: p.Origin, Expires: now.Add(life), RefreshAt: now})
		if current, ok := c.inspect(key, c.tokens.get(key.name)); !ok || time.Until(current.Expires) < life {
			c.tokens.put(key.name, sealed, life)
		}
		// After the put, so that a rejection which came meanwhile either is seen here or removes the token.
		if failure, _ := c.inspect(key, c.failures.get(key.name)); failure.Kind == Rejection {
			c.tokens.remove(key.name)
			return flightResult{}, ErrNotFound
		}
		return flightResult{sealed: sealed}, nil
	}))
}

// mark is the first bytes of a key's name. A clash would only move a stranger up the provider's queue.
type mark [8]byte

func (n name) mark() mark { return mark(n[:]) }

// hasHistory is for a replica with no Redis, and so is forgetHistory.
func (c *Cache) hasHistory(n name) bool {
	_, marked := c.marks.Get(n.mark())
	return marked || c.histories.get(n) != nil
}

func (c *Cache) forgetHistory(n name) {
	c.histories.remove(n)
	c.marks.Remove(n.mark())
}

// storeHistory does not hold up the flight, whose waiters have no need of it.
func (c *Cache) storeHistory(ctx context.Context, key Key, token Entry) {
	p := Entry{Kind: history, Expires: token.Expires.Add(historyTTL)}
	if token.StaleUntil.After(token.Expires) {
		p.Value, p.Extra, p.Origin = token.Value, token.Extra, token.Origin
		p.RefreshAt = token.StaleUntil // the header has no other place for that time
	}
	if p.RefreshAt.After(p.Expires) {
		p.Expires = p.RefreshAt
	}
	switch ttl := time.Until(p.Expires); {
	case c.redis != nil:
		c.histories.remove(key.name)
		c.shareHistory(ctx, key, c.seal(key, p), ttl)
	case p.Value != nil:
		c.histories.put(key.name, c.seal(key, p), ttl)
	default:
		c.histories.remove(key.name)
		c.marks.Put(key.name.mark(), struct{}{}, markBytes, ttl)
	}
}

func (c *Cache) shareHistory(ctx context.Context, key Key, sealed []byte, ttl time.Duration) {
	c.running.Go(func() {
		_ = c.redis.breaker.do(ctx, func(ctx context.Context) error { // without it, the key only loses its priority
			return c.redis.client.Set(ctx, redisKey(historySpace, key.name), sealed, ttl).Err()
		})
	})
}

func (c *Cache) getHistory(ctx context.Context, key Key) ([]byte, error) {
	if sealed := c.histories.get(key.name); sealed != nil || c.redis == nil {
		return sealed, nil
	}
	return c.redis.get(ctx, slot{historySpace, key.name}, 0)
}

// deleteHistory reports whether Redis held one, which other replicas may then have served.
func (c *Cache) deleteHistory(ctx context.Context, key Key) bool {
	if c.redis == nil {
		c.forgetHistory(key.name)
		return false
	}
	sealed, err := c.redis.take(ctx, slot{historySpace, key.name})
	if err != nil {
		// Redis may still have the stale token. A placeholder in memory hides it here until it can be deleted.
		c.histories.put(key.name, []byte("rejected"), historyTTL)
		c.deleteLater(key.name)
	}
	return sealed != nil
}

func (c *Cache) deleteLater(n name) {
	select {
	case c.undeleted <- n:
	default: // it stays hidden from this replica only
	}
}

// retryDeletes deletes the histories that rejections could not. Only the watcher calls it.
func (c *Cache) retryDeletes(ctx context.Context) {
	if len(c.undeleted) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.redis.breaker.silence)
	defer cancel()
	var names []name
	pipe := c.redis.client.Pipeline()
	for range len(c.undeleted) {
		names = append(names, <-c.undeleted)
		pipe.Del(ctx, redisKey(historySpace, names[len(names)-1]))
	}
	if _, err := pipe.Exec(ctx); err == nil {
		return
	}
	for _, n := range names {
		c.deleteLater(n)
	}
}
