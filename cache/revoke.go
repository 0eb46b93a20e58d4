package cache

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minKeep is the least time for which a revocation is remembered.
	minKeep = 24 * time.Hour
	// maxTags bounds a replica's memory at about 30 MB. A logout takes three.
	maxTags = 500_000
	// pruneInterval also lets a new replica learn its routes, and so how long to remember, before it forgets any.
	pruneInterval = 10 * time.Minute
)

// Revocation ends whatever has been issued for Owner so far. With a Session, that is what came from that
// session. With no Issuer, it is the Subject's at any issuer.
type Revocation struct {
	Owner
	// ID is that of the provider's message, if there was one. A second revocation with it does nothing.
	ID string
}

// notice is a revocation as replicas share it. once is zero if it has no ID.
type notice struct {
	at   time.Time
	once tag
	tags []tag
}

func (r Revocation) notice() notice {
	n := notice{at: time.Now(), tags: []tag{r.person()}}
	if r.Session != "" {
		n.tags = []tag{r.session(), r.anySession()}
	}
	if r.ID != "" {
		n.once = newTag("message", r.Issuer, r.ID)
	} else {
		n.tags = append(n.tags, anyone()) // logouts are too frequent to empty the cache of all such entries
	}
	return n
}

// Revoke acts on r here at once, and on each replica that can reach Redis within [PurgeDelay]. If Redis
// cannot be told, it returns that error and goes on trying in the background.
func (c *Cache) Revoke(ctx context.Context, r Revocation) error {
	n := r.notice()
	if r.ID != "" && c.redis != nil {
		_ = c.readRevocations(ctx, 0) // to know a repeat; if Redis is failing, the next call says so
	}
	switch isNew := c.revocations.apply(n); {
	case c.redis != nil && !isNew && c.feed.owed.Load() > 0:
		return errors.New("earlier revocations are still waiting for Redis")
	case c.redis == nil || !isNew:
		return nil
	}
	c.feed.owed.Add(1)
	if err := c.redis.breaker.doPatiently(ctx, c.publication(n)); err != nil {
		c.publishLater(n)
		return err
	}
	c.feed.owed.Add(-1)
	return nil
}

// Revoked reports whether a revocation has ended what has this origin. It never asks Redis.
func (c *Cache) Revoked(o Origin) bool { return c.revocations.covers(o) }

// KeepRevocations has revocations remembered for d, which must outlast all that they may have to end.
// They are always remembered for a day.
func (c *Cache) KeepRevocations(d time.Duration) { c.revocations.keep.Store(int64(d)) }

// revokedEntry takes an entry with no origin, as an older release stores it, to be anyone's.
func (c *Cache) revokedEntry(e Entry) bool {
	if e.Kind != Token && e.Kind != history {
		return false
	}
	return c.Revoked(e.Origin) || e.Origin.isZero() && c.revocations.exist.Load()
}

// revocations holds when each tag was last revoked. The zero value is empty.
type revocations struct {
	// exist spares a bridge that has none the lock.
	exist atomic.Bool
	keep  atomic.Int64

	mu sync.RWMutex
	// The times are Unix milliseconds. All that is older than floor counts as revoked, since the
	// revocations from before it did not fit.
	times  map[tag]int64
	floor  int64
	pruned time.Time
}

func (r *revocations) covers(o Origin) bool {
	if !r.exist.Load() || len(o.tags) == 0 {
		return false
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	issued := max(o.at.UnixMilli(), 1)
	return issued <= r.floor && r.floor > r.oldestToKeep().UnixMilli() || slices.ContainsFunc(o.tags, func(t tag) bool { return issued <= r.times[t] })
}

// apply reports false if n is a repeat.
func (r *revocations) apply(n notice) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.times == nil {
		r.times, r.pruned = map[tag]int64{}, time.Now()
	}
	at := n.at.UnixMilli()
	if n.once != (tag{}) {
		if r.times[n.once] != 0 {
			return false
		}
		r.times[n.once] = at
	}
	for _, t := range n.tags {
		r.times[t] = max(r.times[t], at)
	}
	r.exist.Store(true)

	if time.Since(r.pruned) > pruneInterval {
		r.pruned = time.Now()
		r.forgetUpTo(r.oldestToKeep().UnixMilli())
	}
	if len(r.times) > maxTags {
		r.floor = max(r.floor, slices.Sorted(maps.Values(r.times))[len(r.times)/4])
		r.forgetUpTo(r.floor)
	}
	return true
}

func (r *revocations) forgetUpTo(limit int64) {
	maps.DeleteFunc(r.times, func(_ tag, at int64) bool { return at <= limit })
}

func (r *revocations) oldestToKeep() time.Time {
	return time.Now().Add(-max(time.Duration(r.keep.Load()), minKeep))
}
