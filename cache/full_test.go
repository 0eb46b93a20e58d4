package cache

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAFullRedisTakesTheResultOfAnUpdateButNoNewRecord(t *testing.T) {
	server, key, expires := startRedis(t), keyOf("session"), time.Now().Add(time.Minute)
	c, admin := replica(t, server), connect(t, server)
	must(t, c.Swap(t.Context(), key, Record{}, c.NewRecord(key, nil, expires), time.Minute))

	// Redis fills during the first update, and is full throughout the second.
	for range 2 {
		_, _, err := c.Update(t.Context(), key, func(ctx context.Context, old Record) (Record, error) {
			next := c.NewRecord(key, append(old.Value, 'x'), expires)
			return next, errors.Join(admin.ConfigSet(ctx, "maxmemory", "1").Err(), c.Swap(ctx, key, old, next, time.Minute))
		}).Wait(t.Context())
		must(t, err)
	}
	other := keyOf("other")
	if err := c.Swap(t.Context(), other, Record{}, c.NewRecord(other, nil, expires), time.Minute); !errors.Is(err, ErrRedisFull) {
		t.Errorf("want ErrRedisFull, got %v", err)
	}
	if record, err := c.Take(t.Context(), key); string(record.Value) != "xx" {
		t.Errorf("got %q (%v)", record.Value, err)
	}
}

func TestARejectionEndsATokenInAFullRedisWhereEventsStillWork(t *testing.T) {
	server, s, key := startRedis(t), &source{}, keyOf("revoked")
	a := replica(t, server)
	load(t, a, key, func(context.Context, bool) Entry {
		return Entry{Kind: Token, Value: []byte("old"), Expires: time.Now().Add(time.Minute), RefreshAt: time.Now()}
	})
	must(t, connect(t, server).ConfigSet(t.Context(), "maxmemory", "1").Err())

	s.kind.Store(uint32(Rejection))
	_, _, err := a.refresh(t.Context(), key, s.load).Wait(t.Context())
	must(t, err)
	b := replica(t, server)
	if e := load(t, b, key, s.load); e.Kind != Rejection {
		t.Errorf("another replica got %q", e.Value)
	}
	listening(t, b)
}
