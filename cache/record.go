package cache

import (
	"context"
	"errors"
	"time"
)

// copyTTL is how long a replica trusts its copy of a record, and so bounds how late it sees a change.
const copyTTL = time.Second

// ErrConflict reports that a record is no longer the one that was read.
var ErrConflict = errors.New("the record has changed")

// Record is a value that cannot be made again, such as a session. The zero Record is an absent one.
type Record struct {
	Value []byte
	// Expires ends the record however much it is used.
	Expires time.Time
	// OldKey reports that the record should be sealed anew, before a rotation removes its key.
	OldKey bool

	sealed []byte
}

// Revision differs for each record that has been sealed, and says nothing of its value.
type Revision [16]byte

// Revision is zero for an absent record.
func (r Record) Revision() Revision {
	if len(r.sealed) < len(Revision{}) {
		return Revision{}
	}
	return Revision(r.sealed[len(r.sealed)-len(Revision{}):]) // its authentication tag
}

// NewRecord seals value for key. It stores nothing: pass the result to Swap, as often as needed.
func (c *Cache) NewRecord(key Key, value []byte, expires time.Time) Record {
	return Record{Value: value, Expires: expires, sealed: c.seal(key, Entry{Kind: record, Value: value, Expires: expires})}
}

// Recall returns the record under key if it is in this replica's memory. It never asks Redis.
func (c *Cache) Recall(key Key, idle time.Duration) (Record, bool) {
	var sealed []byte
	if c.redis != nil {
		sealed = c.copies.get(key.name)
	} else {
		sealed, _ = c.records.get(context.Background(), recordSlot(key), idle) // memory cannot fail
	}
	r, err := c.openRecord(key, sealed)
	return r, err == nil
}

// Read fetches the record under key from Redis, or from memory if there is no Redis, and restarts its
// idle timeout. It gives ErrNotFound only if the store has answered.
func (c *Cache) Read(ctx context.Context, key Key, idle time.Duration) Flight[Record] {
	return c.recordFlight(ctx, "read", key, func(ctx context.Context) (flightResult, error) {
		asked := time.Now()
		sealed, err := c.records.get(ctx, recordSlot(key), idle)
		if err == nil && c.redis != nil { // Redis may be back before the watcher has seen what was revoked meanwhile
			err = c.readRevocations(ctx, copyTTL)
		}
		if err == nil {
			c.keepCopy(key, sealed, asked)
		}
		return flightResult{sealed: sealed}, err
	})
}

// Swap replaces old with next, which expires if it goes unused for idle. It gives ErrConflict if
// something else is stored.
//
// After any other error the swap may or may not have happened, and it is safe to repeat.
func (c *Cache) Swap(ctx context.Context, key Key, old, next Record, idle time.Duration) error {
	asked := time.Now()
	swapped, err := c.records.swap(ctx, recordSlot(key), old.sealed, next.sealed, min(idle, time.Until(next.Expires)))
	if err != nil {
		return err
	}
	if !swapped {
		c.keepCopy(key, nil, asked)
		return ErrConflict
	}
	c.keepCopy(key, next.sealed, asked)
	return nil
}

// Take removes the record under key and returns it.
func (c *Cache) Take(ctx context.Context, key Key) (Record, error) {
	sealed, err := c.records.take(ctx, recordSlot(key))
	if err != nil {
		return Record{}, err
	}
	c.keepCopy(key, nil, time.Now())
	return c.openRecord(key, sealed)
}

// Update calls change with the stored record while holding its lease, so that one replica at a time
// changes it, by Swap. The flight gives what change returns. Without the lease, change is not called.
func (c *Cache) Update(ctx context.Context, key Key, change func(context.Context, Record) (Record, error)) Flight[Record] {
	return c.recordFlight(ctx, "update", key, func(ctx context.Context) (flightResult, error) {
		l := newLease(c.records, recordSlot(key))
		defer l.release(ctx, nil, 0)
		sealed, err := l.await(ctx, func([]byte) bool { return false })
		if err != nil {
			return flightResult{}, err
		}
		c.keepCopy(key, sealed, time.Now())
		current, err := c.openRecord(key, sealed)
		if err != nil {
			return flightResult{}, err
		}
		// change sets its own deadlines. The flight's may have been used up in waiting for the lease.
		next, err := change(context.WithoutCancel(ctx), current)
		return flightResult{sealed: next.sealed}, err
	})
}

func (c *Cache) recordFlight(ctx context.Context, job string, key Key, work func(context.Context) (flightResult, error)) Flight[Record] {
	return Flight[Record]{
		flight: c.startFlight(ctx, job, key, work),
		open:   func(l flightResult) (Record, error) { return c.openRecord(key, l.sealed) },
	}
}

func (c *Cache) openRecord(key Key, sealed []byte) (Record, error) {
	e, ok := c.openLive(key, sealed)
	if !ok || e.Kind != record {
		return Record{}, ErrNotFound
	}
	return Record{Value: e.Value, Expires: e.Expires, OldKey: !c.ring.IsCurrent(sealed[headerSize:]), sealed: sealed}, nil
}

func (c *Cache) keepCopy(key Key, sealed []byte, asOf time.Time) {
	if c.redis != nil {
		c.copies.put(key.name, sealed, copyTTL-time.Since(asOf))
	}
}
