package cache

import (
	"context"
	"sync"
	"time"
)

// A warmed token pins its credential in memory, so both their number and their size are bounded.
const (
	maxWarm      = 10_000
	maxWarmBytes = 16 << 20
)

// warmer tracks the tokens that are refreshed without waiting for a hit.
type warmer struct {
	mu      sync.Mutex
	tokens  map[name]*warmToken
	bytes   int
	stopped bool
}

type warmToken struct {
	load  Loader
	size  int
	until time.Time
	timer *time.Timer
}

// KeepWarm is what a route's keepWarm setting does: it has the token e, stored under key, refreshed
// whenever it is due, until idle has passed with no further call.
//
// That also ends if the token is rejected, purged or cannot be extended. size
// is how many bytes load keeps alive. KeepWarm reports false if there is no room.
func (c *Cache) KeepWarm(key Key, e Entry, idle time.Duration, size int, load Loader) bool {
	w := &c.warmer
	w.mu.Lock()
	defer w.mu.Unlock()
	until := time.Now().Add(idle)
	if t := w.tokens[key.name]; t != nil {
		t.load = load
		if until.After(t.until) {
			t.until = until
		}
		return true
	}
	if w.stopped || e.RefreshAt.IsZero() {
		return true
	}
	if len(w.tokens) >= maxWarm || w.bytes+size > maxWarmBytes {
		return false
	}
	if w.tokens == nil {
		w.tokens = map[name]*warmToken{}
	}
	t := &warmToken{load: load, size: size, until: until}
	t.timer = time.AfterFunc(min(time.Until(e.RefreshAt), idle), func() { c.warm(key, t) })
	w.tokens[key.name] = t
	w.bytes += size
	return true
}

// warm runs when a token's timer fires. It refreshes the token if needed, and sets the timer again.
func (c *Cache) warm(key Key, t *warmToken) {
	w := &c.warmer
	w.mu.Lock()
	load, until := t.load, t.until
	w.mu.Unlock()

	e, ok := c.inspect(key, c.tokens.get(key.name))
	if now := time.Now(); ok && e.Due(now) && now.Before(until) && e.Expires.Before(until) {
		fresh, _, _ := c.refresh(context.Background(), key, load).Wait(context.Background())
		clear(fresh.Value)
		e, ok = c.inspect(key, c.tokens.get(key.name))
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	if !ok || e.RefreshAt.IsZero() || !time.Now().Before(t.until) {
		delete(w.tokens, key.name)
		w.bytes -= t.size
		return
	}
	next := time.Until(e.RefreshAt)
	if next <= 0 {
		next = refreshInterval
	}
	t.timer.Reset(min(next, time.Until(t.until)))
}

func (w *warmer) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.tokens {
		t.timer.Stop()
	}
	w.tokens, w.stopped = nil, true
}
