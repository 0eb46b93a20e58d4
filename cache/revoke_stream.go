package cache

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Revocations travel in a stream of their own, which a new replica reads from its start. A message has
// the field "v1": the time in Unix milliseconds, the tag of its ID or zeros, and the tags that it revokes.
const (
	revocationStream = keyPrefix + "revocations"
	noticeField      = "v1"
	noticesPerPage   = 2000
	// maxUnpublished bounds the revocations that wait for a Redis that is failing.
	maxUnpublished = 16384
)

// revocationFeed is a replica's place in the stream.
type revocationFeed struct {
	// turn is held while reading, and guards cursor.
	turn   chan struct{}
	cursor string
	// current is when the last read that reached the end began, in Unix nanoseconds.
	current     atomic.Int64
	unpublished chan notice
	// owed counts the revocations that Redis has yet to take, those being sent included.
	owed atomic.Int64
}

func newRevocationFeed() *revocationFeed {
	return &revocationFeed{turn: make(chan struct{}, 1), unpublished: make(chan notice, maxUnpublished)}
}

// publication returns the call that adds n to the stream. It is safe to repeat.
func (c *Cache) publication(n notice) func(context.Context) error {
	// The DEL finds nothing, but gets the rest past a Redis that is at maxmemory.
	const script = `
redis.call('DEL', KEYS[2])
return redis.call('XADD', KEYS[1], 'MINID', ARGV[1], '*', ARGV[2], ARGV[3])`
	var oldest int64
	if c.revocations.keep.Load() != 0 { // a command does not know how long the replicas need
		oldest = c.revocations.oldestToKeep().UnixMilli()
	}
	message := appendTags(append(appendTime(nil, n.at), n.once[:]...), n.tags)
	return func(ctx context.Context) error {
		return c.redis.client.Eval(ctx, script, []string{revocationStream, keyPrefix + "{" + revocationStream + "}"}, oldest, noticeField, message).Err()
	}
}

func (c *Cache) publishLater(n notice) {
	select {
	case c.feed.unpublished <- n:
	default: // it holds on this replica only, and the caller has been told of the failure
		c.feed.owed.Add(-1)
	}
}

// syncRevocations publishes what could not be, and reads what is new. Only the watcher calls it.
func (c *Cache) syncRevocations(ctx context.Context) error {
	for range len(c.feed.unpublished) {
		n := <-c.feed.unpublished
		call, cancel := context.WithTimeout(ctx, c.redis.breaker.silence)
		err := c.publication(n)(call)
		if cancel(); err != nil {
			c.publishLater(n)
			return redisError(err)
		}
		c.feed.owed.Add(-1)
	}
	return c.readRevocations(ctx, 0)
}

// readRevocations applies the messages that are new, unless that was done within maxAge.
func (c *Cache) readRevocations(ctx context.Context, maxAge time.Duration) error {
	f, since := c.feed, time.Now().Add(-maxAge).UnixNano()
	if f.current.Load() > since {
		return nil
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for f.current.Load() <= since {
		began := time.Now()
		call, cancel := context.WithTimeout(ctx, max(c.redis.breaker.silence, time.Second))
		page, err := c.redis.client.XRangeN(call, revocationStream, "("+cmp.Or(f.cursor, "0"), "+", noticesPerPage).Result()
		if cancel(); err != nil {
			return redisError(err)
		}
		for _, m := range page {
			if n, ok := readNotice(m); ok {
				c.revocations.apply(n)
			}
			f.cursor = m.ID
		}
		if len(page) < noticesPerPage {
			f.current.Store(began.UnixNano())
			break
		}
	}
	return nil
}

func readNotice(m redis.XMessage) (notice, bool) {
	text, _ := m.Values[noticeField].(string)
	if len(text) < 8+len(tag{}) {
		return notice{}, false
	}
	tags := readTags([]byte(text[8:]))
	at := readTime([]byte(text)).UnixMilli()
	if tags[0] == (tag{}) { // a command, which may have run on a laptop whose clock is behind
		stamp, _, _ := strings.Cut(m.ID, "-")
		stored, _ := strconv.ParseInt(stamp, 10, 64)
		at = max(at, stored)
	}
	at = min(at, time.Now().UnixMilli()) // a time in the future would end new logins as well
	return notice{time.UnixMilli(at), tags[0], tags[1:]}, true
}
