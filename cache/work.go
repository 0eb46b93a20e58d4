package cache

import (
	"context"
	"time"
)

// work is the steps that Load, Refresh and Fetch share in getting one entry.
type work struct {
	*Cache
	key     Key
	refresh bool
	// old is the sealed token that the entry would replace, if there is one.
	old []byte
	// noHistory says that the key is known to have no history for a rejection to delete.
	noHistory bool
}

func (c *Cache) newWork(key Key, refresh bool) *work {
	return &work{Cache: c, key: key, refresh: refresh, old: c.tokens.get(key.name)}
}

// enough reports whether a stored entry makes loading one unnecessary.
func (w *work) enough(sealed []byte) bool {
	e, ok := w.inspect(w.key, sealed)
	if !ok || e.Kind != Token {
		return ok
	}
	return time.Until(e.Expires) >= MinLife && (!w.refresh || !e.Due(time.Now()))
}

// inMemory finds the result of another flight that has ended since the caller looked.
func (w *work) inMemory() (flightResult, bool) {
	for _, sealed := range [][]byte{w.old, w.failures.get(w.key.name)} {
		if w.enough(sealed) {
			return flightResult{sealed: sealed}, true
		}
	}
	return flightResult{}, false
}

// share takes an entry from Redis into memory.
func (w *work) share(sealed []byte) flightResult {
	e, _ := w.inspect(w.key, sealed)
	w.remember(w.key, e, sealed)
	return flightResult{sealed, true}
}

// replaces notes the entry in Redis, in case memory has none.
func (w *work) replaces(stored []byte) {
	if w.old == nil {
		w.old = stored
	}
}

// load makes the entry and stores it. l is nil if there is no Redis.
func (w *work) load(ctx context.Context, l *lease, load Loader) flightResult {
	previous, _ := w.inspect(w.key, w.old)
	replacing := previous.Kind == Token
	e := load(ctx, replacing)
	defer clear(e.Value)
	if replacing && e.Expires.Sub(previous.Expires) < time.Second {
		e.RefreshAt = time.Time{} // the provider has a limit of its own, so more tries would gain nothing
	}
	sealed, ttl := w.seal(w.key, e), time.Until(e.Expires)
	if ttl <= 0 {
		return flightResult{sealed: sealed}
	}

	ctx = context.WithoutCancel(ctx)
	hadHistory := e.Kind == Rejection && !w.noHistory && w.deleteHistory(ctx, w.key)
	w.remember(w.key, e, sealed)
	if e.Kind == Token {
		w.storeHistory(ctx, w.key, e)
	}
	if l == nil {
		return flightResult{sealed: sealed}
	}
	if e.Kind != Outage || !replacing || !time.Now().Before(previous.Expires) {
		l.release(ctx, sealed, ttl)
	}
	if e.Kind == Rejection && (replacing || hadHistory) {
		// Best effort: a replica that misses it learns at its own refresh, or at expiry.
		_ = w.redis.announce(ctx, w.key.name.String())
	}
	return flightResult{sealed: sealed}
}

func (c *Cache) remember(key Key, e Entry, sealed []byte) {
	keep, drop := c.failures, c.tokens
	if e.Kind == Token {
		keep, drop = drop, keep
	}
	keep.put(key.name, sealed, time.Until(e.Expires))
	if e.Kind == Token || e.Kind == Rejection {
		drop.remove(key.name)
	}
}
