package cache

import (
	"time"

	"github.com/maypok86/otter/v2"
)

// itemOverhead is roughly what an item costs beyond its sealed bytes: itself, its node and its slot.
const itemOverhead = 256

const (
	recentTTL   = 2 * time.Second
	recentBytes = 8 << 20
)

// tier is a region of memory that is bounded by bytes.
type tier struct {
	items *otter.Cache[name, item]
	// recent also holds each item for its first seconds. When items is full it may refuse a new one,
	// which a redirected client is about to come back for.
	recent *otter.Cache[name, item]
}

// item is stored by value: each object that an entry adds is one more for every collection to visit.
type item struct {
	sealed  []byte
	expires time.Time
	// refreshed is when a background refresh last began, in Unix nanoseconds.
	refreshed int64
}

// newTier tells onOverflow, if set, of each value that it drops for lack of room.
func newTier(maxBytes uint64, onOverflow func(sealed []byte)) *tier {
	return &tier{items: newItems(maxBytes, onOverflow), recent: newItems(recentBytes, nil)}
}

func newItems(maxBytes uint64, onOverflow func(sealed []byte)) *otter.Cache[name, item] {
	opts := &otter.Options[name, item]{
		MaximumWeight: maxBytes,
		Weigher:       func(_ name, it item) uint32 { return uint32(len(it.sealed) + itemOverhead) },
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[name, item]) time.Duration {
			return max(time.Until(e.Value.expires), 1) // with no time at all, it would never expire
		}),
	}
	if onOverflow != nil {
		opts.OnAtomicDeletion = func(e otter.DeletionEvent[name, item]) {
			if e.Cause == otter.CauseOverflow {
				onOverflow(e.Value.sealed)
			}
		}
	}
	return otter.Must(opts)
}

func (t *tier) get(n name) []byte {
	if it, ok := t.items.GetIfPresent(n); ok {
		return it.sealed
	}
	if it, ok := t.recent.GetIfPresent(n); ok {
		return it.sealed
	}
	return nil
}

// put stores sealed. With nothing to store, or no time to store it for, it removes what is there.
func (t *tier) put(n name, sealed []byte, ttl time.Duration) {
	if sealed == nil || ttl <= 0 {
		t.remove(n)
		return
	}
	now := time.Now()
	t.recent.Set(n, item{sealed: sealed, expires: now.Add(min(ttl, recentTTL))})
	t.items.Set(n, item{sealed: sealed, expires: now.Add(ttl)})
}

// claimRefresh reports true at most once in each interval for a stored item.
func (t *tier) claimRefresh(n name, interval time.Duration) (claimed bool) {
	t.items.ComputeIfPresent(n, func(it item) (item, otter.ComputeOp) {
		now := time.Now().UnixNano()
		if claimed = now-it.refreshed >= int64(interval); !claimed {
			return it, otter.CancelOp
		}
		it.refreshed = now
		return it, otter.WriteOp
	})
	return claimed
}

func (t *tier) remove(n name) { t.recent.Invalidate(n); t.items.Invalidate(n) }
func (t *tier) removeAll()    { t.recent.InvalidateAll(); t.items.InvalidateAll() }
func (t *tier) bytes() uint64 { return t.items.WeightedSize() }
func (t *tier) close()        { t.recent.StopAllGoroutines(); t.items.StopAllGoroutines() }
