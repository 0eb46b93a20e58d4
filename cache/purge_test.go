package cache

import (
	"fmt"
	"testing"
)

func TestAPurgeOfManyKeysTakesOneMessageThatEveryReplicaCanActOn(t *testing.T) {
	server, s := startRedis(t), &source{}
	purger, admin := replica(t, server), connect(t, server)
	keys := make([]Key, 2*evictionsKept+1)
	for i := range keys {
		keys[i] = keyOf(fmt.Sprint(i))
	}
	shared, local, bystander := keys[len(keys)-1], keys[0], keyOf("bystander")
	load(t, purger, shared, s.load)

	// This replica reads the stream only when told to.
	c := newCache(t, Options{})
	for _, key := range []Key{shared, local, bystander} {
		load(t, c, key, s.load)
	}
	c.redis = purger.redis
	catchUp := func() {
		_, err := c.applyEvictions(t.Context(), "0")
		must(t, err)
	}

	must(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	if purged, err := purger.Purge(t.Context(), keys...); purged != 1 || err != nil {
		t.Fatalf("purged %d (%v)", purged, err)
	}
	catchUp()
	holds(t, c, shared, "")
	holds(t, c, local, "")
	holds(t, c, bystander, "t4")

	// The first release reads only "name".
	messages := admin.XRange(t.Context(), evictionStream, "-", "+").Val()
	if len(messages) != 1 || messages[0].Values["name"] != "*" {
		t.Fatalf("the stream holds %d messages, or one that the first release would not act on", len(messages))
	}

	// A replica that comes too late for the list cannot tell what to keep.
	must(t, admin.Del(t.Context(), fmt.Sprint(listPrefix, messages[0].Values["list"])).Err())
	catchUp()
	holds(t, c, bystander, "")
}
