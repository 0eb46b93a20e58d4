// Package bounded has a map whose items expire, and whose size in bytes is limited.
//
// Cache libraries link their items into lists, and the garbage collector then follows several pointers for
// each item in every cycle. Here an item adds no pointer to those in its value: to make room, the map
// compares a few items that it picks at random.
package bounded

import (
	"sync"
	"time"
	"weak"
)

const (
	// sampleSize is how many items are compared to choose one to drop. If all are new, it goes on to maxSample.
	sampleSize, maxSample = 8, 64
	// Each use of an item lets it count as used useCredit later, up to maxUses times.
	// So a flood of items that are used once displaces none that is in steady use.
	useCredit = 30 * time.Second
	maxUses   = 10
	// newFor is how long a new item has the most credit, since whoever stored it is about to come back.
	// Uses that close together count as one.
	newFor = 2 * time.Second

	sweepInterval = time.Second
	// sweepSize is how many items a sweep looks at under the lock.
	sweepSize = 2000
)

// Map is safe for concurrent use, and needs no closing.
type Map[K comparable, V any] struct {
	maxBytes   uint64
	onOverflow func(V)
	start      time.Time

	mu       sync.Mutex
	items    map[K]item[V]
	bytes    uint64
	sweeping bool
}

// item has its times as offsets from Map.start, since a time.Time holds a pointer.
type item[V any] struct {
	value         V
	expires, used time.Duration
	size, uses    uint32
}

// New tells onOverflow, if set, of each value that is dropped for lack of room. It must not use the map.
func New[K comparable, V any](maxBytes uint64, onOverflow func(V)) *Map[K, V] {
	return &Map[K, V]{maxBytes: maxBytes, onOverflow: onOverflow, start: time.Now(), items: map[K]item[V]{}}
}

// Get returns the value under key, unless it has expired.
func (m *Map[K, V]) Get(key K) (value V, found bool) {
	now := time.Since(m.start)
	m.mu.Lock()
	defer m.mu.Unlock()
	it, found := m.items[key]
	if !found || it.expires <= now {
		return value, false
	}
	if !it.isNew(now) {
		m.items[key] = it.usedAt(now)
	}
	return it.value, true
}

// Put stores value for ttl. size is the memory that it takes, its place in the map included.
func (m *Map[K, V]) Put(key K, value V, size int, ttl time.Duration) {
	now := time.Since(m.start)
	m.mu.Lock()
	defer m.mu.Unlock()
	it, found := m.items[key]
	if !found || !it.isNew(now) {
		it = it.usedAt(now)
	}
	it.value, it.expires, it.size = value, now+ttl, uint32(size) //nolint:gosec // no value is near 4 GiB
	m.remove(key)
	if uint64(it.size) > m.maxBytes {
		m.overflowed(it, now)
		return
	}
	for m.bytes+uint64(it.size) > m.maxBytes {
		m.dropOne(now)
	}
	m.items[key], m.bytes = it, m.bytes+uint64(it.size)
	if !m.sweeping {
		m.sweeping = true
		m.sweepAfter(sweepInterval)
	}
}

// Update calls change with the value under key, if there is one, and keeps what it does to it.
func (m *Map[K, V]) Update(key K, change func(*V)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if it, found := m.items[key]; found && it.expires > time.Since(m.start) {
		change(&it.value)
		m.items[key] = it
	}
}

// Remove drops the value under key.
func (m *Map[K, V]) Remove(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(key)
}

// Clear drops every value.
func (m *Map[K, V]) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items, m.bytes = map[K]item[V]{}, 0
}

// Bytes returns the sum of the sizes, with those of expired items that have yet to be swept.
func (m *Map[K, V]) Bytes() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytes
}

func (m *Map[K, V]) remove(key K) {
	m.bytes -= uint64(m.items[key].size)
	delete(m.items, key)
}

// dropOne relies on Go starting each walk of a map at a random place.
func (m *Map[K, V]) dropOne(now time.Duration) {
	var victim K
	var least item[V]
	seen := 0
	for key, it := range m.items {
		if seen == 0 || it.worth(now) < least.worth(now) {
			victim, least = key, it
		}
		if seen++; seen == maxSample || seen >= sampleSize && !least.isNew(now) {
			break
		}
	}
	m.overflowed(least, now)
	m.remove(victim)
}

func (it item[V]) isNew(now time.Duration) bool { return now-it.used < newFor }

func (it item[V]) usedAt(now time.Duration) item[V] {
	it.used, it.uses = now, min(it.uses+1, maxUses)
	return it
}

func (it item[V]) worth(now time.Duration) time.Duration {
	switch {
	case it.expires <= now:
		return -1
	case it.isNew(now):
		return it.used + maxUses*useCredit + time.Duration(it.uses)*newFor
	}
	return it.used + time.Duration(it.uses)*useCredit
}

func (m *Map[K, V]) overflowed(it item[V], now time.Duration) {
	if m.onOverflow != nil && it.expires > now {
		m.onOverflow(it.value)
	}
}

// sweepAfter does not keep alive a map that its owner has dropped.
func (m *Map[K, V]) sweepAfter(d time.Duration) {
	pointer := weak.Make(m)
	time.AfterFunc(d, func() {
		if m := pointer.Value(); m != nil {
			m.sweep()
		}
	})
}

// sweep frees expired items, a part of the map at a time, for as long as there are any items.
func (m *Map[K, V]) sweep() {
	now, seen, freed := time.Since(m.start), 0, 0
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, it := range m.items {
		if it.expires <= now {
			m.remove(key)
			freed++
		}
		if seen++; seen == sweepSize {
			break
		}
	}
	next := sweepInterval
	if freed > sweepSize/10 {
		next /= 100
	}
	if m.sweeping = len(m.items) > 0; m.sweeping {
		m.sweepAfter(next)
	}
}
