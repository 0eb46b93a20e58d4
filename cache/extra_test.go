package cache

import (
	"context"
	"testing"
	"time"
)

func TestAnExtraReachesOtherReplicasAndLeavesTheEntryInFormatOne(t *testing.T) {
	server, key := startRedis(t), keyOf("subject")
	redis, first := connect(t, server), replica(t, server)
	entry := Entry{Kind: Token, Value: []byte("token"), Expires: time.Now().Add(time.Hour)}
	load(t, first, key, func(context.Context, bool) Entry {
		return Entry{Kind: Token, Value: []byte("token"), Extra: []byte("claims"), Expires: entry.Expires}
	})
	var unused source
	if e := load(t, replica(t, server), key, unused.load); string(e.Value) != "token" || string(e.Extra) != "claims" {
		t.Errorf("another replica read %+v", e)
	}

	// A release that knows no extras reads this key alone, and replaces it alone.
	name := redisKey("token", key.name)
	if stored, err := redis.Get(t.Context(), name).Bytes(); err != nil || stored[0] != 1 || len(stored) != len(first.seal(key, entry)) {
		t.Errorf("the entry is stored as %x (%v)", stored, err)
	}
	entry.Value = []byte("newer")
	must(t, redis.Set(t.Context(), name, first.seal(key, entry), time.Hour).Err())
	if e := load(t, replica(t, server), key, unused.load); string(e.Value) != "newer" || e.Extra != nil {
		t.Errorf("want the newer token without the older one's extra, got %+v", e)
	}
	unused.wasCalled(t, 0)

	_, err := first.Purge(t.Context(), key)
	if left := redis.Keys(t.Context(), "*:token*").Val(); err != nil || len(left) != 0 {
		t.Errorf("a purge left %q (%v)", left, err)
	}
}
