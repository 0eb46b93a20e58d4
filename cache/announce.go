package cache

import (
	"context"
	"encoding/binary"
	"sync/atomic"
	"time"
)

// announceTTL is how long an announcement is remembered: long enough for a client to follow a redirect.
const announceTTL = 4 * time.Second

// Announce tells every replica that the entry under key is in Redis, and is about to be asked for.
// Storing an entry announces it too. Like any event, an announcement can be lost.
func (c *Cache) Announce(ctx context.Context, key Key) {
	if !c.Events() || c.redis.events.announced.within(key.name, announceTTL/2) {
		return
	}
	_ = c.redis.breaker.do(ctx, func(ctx context.Context) error { // the caller can do nothing about a loss
		return c.redis.client.Publish(ctx, c.redis.events.channel, announcedEvent+string(key.name[:])).Err()
	})
}

// Announced reports whether key has been announced in the last few seconds. It never asks Redis, it
// means nothing without [Cache.Events], and in a flood of announcements it errs towards true.
func (c *Cache) Announced(key Key) bool {
	return c.redis != nil && c.redis.events.announced.within(key.name, announceTTL)
}

// announcements holds when each name was last announced, in Unix nanoseconds. Names that begin alike
// share a slot, so the size is fixed.
type announcements [1 << 14]atomic.Int64

func (a *announcements) add(n name) { a.slot(n).Store(time.Now().UnixNano()) }

func (a *announcements) within(n name, d time.Duration) bool {
	return time.Since(time.Unix(0, a.slot(n).Load())) < d
}

func (a *announcements) slot(n name) *atomic.Int64 {
	return &a[int(binary.BigEndian.Uint16(n[:]))%len(a)]
}
