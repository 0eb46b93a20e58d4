package cache

import (
	"time"

	"github.com/authzbridge/authzbridge/internal/base/bounded"
)

// itemOverhead is roughly what an item costs beyond its sealed bytes: its slot, and the room that a map keeps
// spare once items have come and gone.
const itemOverhead = 300

// tier is a region of memory that is bounded by bytes.
type tier struct{ items *bounded.Map[name, item] }

// item has one pointer, since the garbage collector follows each in every cycle.
type item struct {
	sealed []byte
	// refreshed is when a background refresh last began, in Unix nanoseconds.
	refreshed int64
}

// newTier tells onOverflow, if set, of each value that it drops for lack of room.
func newTier(maxBytes uint64, onOverflow func(sealed []byte)) *tier {
	return &tier{bounded.New[name](maxBytes, func(it item) {
		if onOverflow != nil {
			onOverflow(it.sealed)
		}
	})}
}

func (t *tier) get(n name) []byte {
	it, _ := t.items.Get(n)
	return it.sealed
}

// put stores sealed. With nothing to store, or no time to store it for, it removes what is there.
func (t *tier) put(n name, sealed []byte, ttl time.Duration) {
	if sealed == nil || ttl <= 0 {
		t.remove(n)
		return
	}
	t.items.Put(n, item{sealed: sealed}, cap(sealed)+itemOverhead, ttl)
}

// claimRefresh reports true at most once in each interval for a stored item.
func (t *tier) claimRefresh(n name, interval time.Duration) (claimed bool) {
	t.items.Update(n, func(it *item) {
		now := time.Now().UnixNano()
		if claimed = now-it.refreshed >= int64(interval); claimed {
			it.refreshed = now
		}
	})
	return claimed
}

func (t *tier) remove(n name) { t.items.Remove(n) }
func (t *tier) removeAll()    { t.items.Clear() }
func (t *tier) bytes() uint64 { return t.items.Bytes() }
