package cache

import (
	"context"
	"errors"
	"time"
)

// refreshInterval spaces the background refreshes of one entry.
const refreshInterval = 2 * time.Second

// loadJob is the job of every flight that can make an entry, so that one key has only one at a time.
const loadJob = "load"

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
	return c.loadFlight(ctx, key, load, false)
}

// Refresh replaces a token that is due, in the background. It does nothing if it did so lately.
func (c *Cache) Refresh(ctx context.Context, key Key, load Loader) {
	if c.tokens.claimRefresh(key.name, refreshInterval) {
		c.refresh(ctx, key, load)
	}
}

func (c *Cache) refresh(ctx context.Context, key Key, load Loader) Flight[Entry] {
	return c.loadFlight(ctx, key, load, true)
}

// Peek asks Redis for the entry under key, and gives ErrNotFound for a miss. Unlike Load it never
// waits for the entry to be made.
func (c *Cache) Peek(ctx context.Context, key Key) Flight[Entry] {
	return c.entryFlight(key, c.startFlight(ctx, "peek", key, func(ctx context.Context) (flightResult, error) {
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
	}))
}

// loadFlight tries memory, then Redis or the lease, then the loader.
func (c *Cache) loadFlight(ctx context.Context, key Key, load Loader, refresh bool) Flight[Entry] {
	return c.entryFlight(key, c.startFlight(ctx, loadJob, key, func(ctx context.Context) (flightResult, error) {
		w := c.newWork(key, refresh)
		if result, ok := w.inMemory(); ok {
			return result, nil
		}
		if c.redis == nil {
			return w.load(ctx, nil, load), nil
		}

		l := newLease(c.redis, tokenSlot(key))
		defer l.release(ctx, nil, 0)
		stored, err := l.await(ctx, w.enough)
		switch {
		case errors.Is(err, errLeaseTimeout):
			return flightResult{}, err
		case err == nil && !l.held:
			return w.share(stored), nil
		}
		w.replaces(stored)
		return w.load(ctx, l, load), nil // with the lease, or alone if Redis is failing
	}))
}

func (c *Cache) entryFlight(key Key, f *flight) Flight[Entry] {
	return Flight[Entry]{f, func(result flightResult) (Entry, error) {
		e, ok := c.open(key, result.sealed)
		if !ok {
			return Entry{}, errors.New("the key that sealed the entry has been removed")
		}
		e.Shared = result.shared
		return e, nil
	}}
}
