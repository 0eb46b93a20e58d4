package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strconv"
	"time"
)

// Evictions travel in a Redis stream that every replica polls. Unlike publish and subscribe, that
// reaches a replica that was cut off at the time. A message's "name" is one name in hex, or
// everything. Whenever a replica cannot tell what was meant, it drops everything.
const (
	evictionStream = keyPrefix + "evictions"
	evictionsKept  = 1024
	everything     = "*"
)

// More than maxAnnounced names would crowd the stream, so they go in a key of their own. One message
// gives its id as "list", and everything as "name" for the releases that know no lists.
const (
	maxAnnounced = 32
	listTTL      = time.Minute
	// The braces put a list on the same node of a cluster as the stream.
	listPrefix = keyPrefix + "purge:{" + evictionStream + "}:"
)

// announce has every replica drop the entry whose name, in hex, is what.
func (r *redisStore) announce(ctx context.Context, what string) error {
	return r.breaker.do(ctx, r.announcement("", what))
}

func (r *redisStore) announceNames(ctx context.Context, names []name) error {
	var each []string
	var list []byte
	for _, n := range names {
		if len(names) <= maxAnnounced {
			each = append(each, n.String())
		} else {
			list = append(list, n[:]...)
		}
	}
	return r.breaker.doPatiently(ctx, r.announcement(string(list), each...))
}

// announcement returns the call that adds a message for list, unless it is empty, and one for each of whats.
func (r *redisStore) announcement(list string, whats ...string) func(context.Context) error {
	// The DEL finds nothing, but gets the rest past a Redis that is at maxmemory.
	const script = `
redis.call('DEL', KEYS[2])
if ARGV[5] ~= '' then
  redis.call('SET', KEYS[2], ARGV[5], 'PX', ARGV[3])
  redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[1], '*', 'name', '` + everything + `', 'list', ARGV[4])
end
for i = 6, #ARGV do redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[1], '*', 'name', ARGV[i]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`
	id := rand.Text()
	args := append([]string{strconv.Itoa(evictionsKept), millis(24 * time.Hour), millis(listTTL), id, list}, whats...)
	return func(ctx context.Context) error {
		return r.client.Eval(ctx, script, []string{evictionStream, listPrefix + id}, args).Err()
	}
}

// applyEvictions acts on the messages after cursor, and returns the new cursor. The first is "".
func (c *Cache) applyEvictions(ctx context.Context, cursor string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.redis.breaker.silence)
	defer cancel()
	messages, err := c.redis.client.XRange(ctx, evictionStream, "("+cmp.Or(cursor, "0"), "+").Result()
	if err != nil {
		return cursor, redisError(err)
	}
	if len(messages) >= evictionsKept {
		c.evictAll() // some may have been trimmed unread
	}
	for _, m := range messages {
		what, _ := m.Values["name"].(string)
		names, err := hex.DecodeString(what)
		// A replica that has just started has little to lose, and a day's lists to skip.
		if list, ok := m.Values["list"].(string); ok && cursor != "" {
			names, err = c.redis.client.Get(ctx, listPrefix+list).Bytes()
		}
		if err != nil || len(names) == 0 || len(names)%len(name{}) != 0 {
			c.evictAll()
			continue
		}
		for n := range slices.Chunk(names, len(name{})) {
			c.evict(name(n))
		}
	}
	if len(messages) > 0 {
		return messages[len(messages)-1].ID, nil
	}
	return cmp.Or(cursor, "0"), nil
}

// evict drops entries from this replica's memory.
func (c *Cache) evict(names ...name) {
	for _, n := range names {
		c.tokens.remove(n)
		c.failures.remove(n)
		if c.redis == nil { // with Redis, memory holds only the placeholders that hide a history
			c.forgetHistory(n)
		}
	}
}

func (c *Cache) evictAll() {
	c.tokens.removeAll()
	c.failures.removeAll()
	if c.redis == nil {
		c.histories.removeAll()
		c.marks.Clear()
	}
}
