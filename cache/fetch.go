package cache

import (
	"context"
	"time"
)

// Queue gives a [Fetch] its place in the queue of whatever makes the entry. known says that the key
// has lately had a token. deadline returns when the entry stops being of use to those who wait for
// it, or zero while nobody does.
type Queue func(known bool, deadline func() time.Time) Place

// Place is a place in a [Queue].
type Place interface {
	// Ready is closed when the turn has come, or has been refused. Err then says which.
	Ready() <-chan struct{}
	Err() error
	// Load is the [Loader]. It is called at most once, when the turn has come.
	Load(ctx context.Context, refresh bool) Entry
	// Leave gives up the place, unless it has been used. It may be called again.
	Leave()
}

// Interest is how long one caller wants an entry.
type Interest struct {
	// Deadline is when the caller stops waiting, counting any time that it comes back to do so.
	Deadline time.Time
	// KeepUntil is how long the work stays queued in case a caller that has left comes back.
	KeepUntil time.Time
}

// Fetch is one caller's handle on the making of an entry. It must be left.
type Fetch struct {
	Flight[Entry]
	cache     *Cache
	key       Key
	keepUntil time.Time
	// joined says that the flight was already under way, and so may have asked Redis long ago.
	joined bool
}

// Fetch is [Cache.Load] for a loader that has a queue. It looks in memory and in Redis, waits its turn,
// and only then takes the lease. So an entry that is queued costs Redis nothing, and is made by
// whichever replica reaches it first. Queued work ends when nobody can come back for it.
func (c *Cache) Fetch(ctx context.Context, key Key, interest Interest, queue Queue) *Fetch {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := flightID{loadJob, key.name}
	f, joined := c.flights[id]
	if !joined {
		f = &flight{id: id, demand: newDemand()}
	}
	if f.demand != nil {
		f.demand.join(interest.Deadline)
	}
	if !joined {
		c.launch(ctx, f, (&fetcher{Cache: c, flight: f, key: key, queue: queue}).run)
	}
	return &Fetch{Flight: c.entryFlight(key, f), cache: c, key: key, keepUntil: interest.KeepUntil, joined: joined}
}

// WaitForStore waits only until Redis has been asked and the work has a place in the queue. done is true
// if that is enough: the entry was there, or the queue has refused it.
func (f *Fetch) WaitForStore(ctx context.Context) (e Entry, done bool, err error) {
	if f.joined && f.cache.redis != nil {
		e, done, err := f.cache.Peek(ctx, f.key).Wait(ctx)
		if done && err == nil && (e.Kind != Token || time.Until(e.Expires) >= MinLife) {
			return e, true, nil
		}
		clear(e.Value)
	}
	if d := f.flight.demand; d != nil {
		select {
		case <-f.flight.done:
		case <-d.queued:
		case <-ctx.Done():
		}
	}
	if !isClosed(f.flight.done) {
		return Entry{}, false, nil
	}
	return f.Wait(ctx)
}

// Known reports whether the key has lately had a token. It can tell once WaitForStore has returned.
func (f *Fetch) Known() bool { return f.flight.demand == nil || f.flight.demand.known.Load() }

// Age returns how long the work has been under way.
func (f *Fetch) Age() time.Duration { return time.Since(f.flight.started) }

// Leave says that the caller has stopped waiting, and whether it has been sent a reply that brings it back.
func (f *Fetch) Leave(mayReturn bool) {
	if d := f.flight.demand; d != nil {
		f.cache.mu.Lock()
		defer f.cache.mu.Unlock()
		d.leave(mayReturn, f.keepUntil)
	}
}
