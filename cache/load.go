package cache

import (
	"context"
	"errors"
	"time"
)

// refreshInterval spaces the background refreshes of one entry.
const refreshInterval = 2 * time.Second

// Loader makes an entry, and reports a failure as one too. The cache wipes the value that it returns.
// refresh is true if the entry is to replace a token that still works.
type Loader func(ctx context.Context, refresh bool) Entry

// Lookup returns the entry under key if it is in this replica's memory. It never asks Redis.
func (c *Cache) Lookup(key Key) (Entry, bool) {
	if e, ok := c.openLive(key, c.tokens.get(key.name)); ok {
		return e, true
	}
	return c.openLive(key, c.failures.get(key.name))
}

// Load looks for the entry under key in memory and then in Redis. If it is in neither, one replica
// makes it with load.
func (c *Cache) Load(ctx context.Context, key Key, load Loader) Flight[Entry] {
	return c.entryFlight(ctx, "load", key, func(ctx context.Context) (flightResult, error) {
		return c.fill(ctx, key, load, false)
	})
}

// Refresh replaces a token that is due, in the background. It does nothing if it did so lately.
func (c *Cache) Refresh(ctx context.Context, key Key, load Loader) {
	if c.tokens.claimRefresh(key.name, refreshInterval) {
		c.refresh(ctx, key, load)
	}
}

func (c *Cache) refresh(ctx context.Context, key Key, load Loader) Flight[Entry] {
	return c.entryFlight(ctx, "load", key, func(ctx context.Context) (flightResult, error) {
		return c.fill(ctx, key, load, true)
	})
}

// Peek asks Redis for the entry under key, and gives ErrNotFound for a miss. Unlike Load it never
// waits for the entry to be made.
func (c *Cache) Peek(ctx context.Context, key Key) Flight[Entry] {
	return c.entryFlight(ctx, "peek", key, func(ctx context.Context) (flightResult, error) {
		if c.redis == nil {
			return flightResult{}, ErrNotFound
		}
		sealed, err := c.redis.get(ctx, tokenSlot(key), 0)
		if err != nil {
			return flightResult{}, err
		}
		if _, ok := c.inspect(key, sealed); !ok {
			return flightResult{}, ErrNotFound
		}
		return flightResult{sealed, true}, nil
	})
}

func (c *Cache) entryFlight(ctx context.Context, job string, key Key, work func(context.Context) (flightResult, error)) Flight[Entry] {
	return Flight[Entry]{
		result: c.startFlight(ctx, job, key, work),
		open: func(l flightResult) (Entry, error) {
			e, ok := c.open(key, l.sealed)
			if !ok {
				return Entry{}, errors.New("the key that sealed the entry has been removed")
			}
			e.Shared = l.shared
			return e, nil
		},
	}
}

// fill is the body of a flight. It tries memory, then Redis or the lease, then the loader.
func (c *Cache) fill(ctx context.Context, key Key, load Loader, refresh bool) (flightResult, error) {
	enough := func(sealed []byte) bool {
		e, ok := c.inspect(key, sealed)
		if !ok || e.Kind != Token {
			return ok
		}
		return time.Until(e.Expires) >= MinLife && (!refresh || !e.Due(time.Now()))
	}

	// Another flight may have finished since the caller looked.
	old := c.tokens.get(key.name)
	for _, sealed := range [][]byte{old, c.failures.get(key.name)} {
		if enough(sealed) {
			return flightResult{sealed: sealed}, nil
		}
	}

	var l *lease
	if c.redis != nil {
		l = newLease(c.redis, tokenSlot(key))
		defer l.release(ctx, nil, 0)
		stored, err := l.await(ctx, enough)
		switch {
		case errors.Is(err, errLeaseTimeout):
			return flightResult{}, err
		case err != nil: // carry on alone
		case !l.held:
			e, _ := c.inspect(key, stored)
			c.remember(key, e, stored)
			return flightResult{stored, true}, nil
		case old == nil:
			old = stored
		}
	}

	previous, _ := c.inspect(key, old)
	replacing := previous.Kind == Token
	e := load(ctx, replacing)
	if replacing && e.Expires.Sub(previous.Expires) < time.Second {
		e.RefreshAt = time.Time{} // the provider has a limit of its own, so more tries would gain nothing
	}
	sealed := c.seal(key, e)
	clear(e.Value)

	if ttl := time.Until(e.Expires); ttl > 0 {
		c.remember(key, e, sealed)
		if l != nil && (e.Kind != Outage || !time.Now().Before(previous.Expires) || !replacing) {
			l.release(ctx, sealed, ttl)
		}
		if l != nil && e.Kind == Rejection && replacing {
			// Best effort: a replica that misses it learns at its own refresh, or at expiry.
			_ = c.redis.announce(ctx, key.name.String())
		}
	}
	return flightResult{sealed: sealed}, nil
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
