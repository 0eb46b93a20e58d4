package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestReplicasLoadEachKeyOnceAndShareFailuresToo(t *testing.T) {
	server := startRedis(t)
	replicas := []*Cache{replica(t, server), replica(t, server), replica(t, server)}
	for _, kind := range []Kind{0, Rejection, Outage} {
		s := &source{delay: 5 * time.Millisecond}
		s.kind.Store(uint32(kind))
		for i := range 30 {
			var all sync.WaitGroup
			for _, c := range replicas {
				all.Go(func() { load(t, c, keyOf(fmt.Sprint(kind, i)), s.load) })
			}
			all.Wait()
		}
		s.wasCalled(t, 30)
	}
}

func TestAValueThatCannotBeReadIsAMiss(t *testing.T) {
	server, s, key := startRedis(t), &source{}, keyOf("subject")
	load(t, replica(t, server), key, s.load)
	stranger := newCache(t, Options{Redis: connect(t, server), RedisTimeout: 5 * time.Second, Keys: [][]byte{bytes.Repeat([]byte{9}, 32)}})

	if _, _, err := stranger.Peek(t.Context(), key).Wait(t.Context()); !errors.Is(err, ErrNotFound) {
		t.Errorf("want ErrNotFound, got %v", err)
	}
	if e := load(t, stranger, key, s.load); string(e.Value) != "t2" || e.Shared {
		t.Errorf("got %+v", e)
	}
}

func TestARefreshRereadsRedisAndARejectionReachesEveryReplica(t *testing.T) {
	server, s := startRedis(t), &source{}
	a, b := replica(t, server), replica(t, server)
	due := func(context.Context, bool) Entry {
		return Entry{Kind: Token, Value: []byte("old"), Expires: time.Now().Add(time.Minute), RefreshAt: time.Now()}
	}
	refresh := func(c *Cache, key Key) {
		_, _, err := c.refresh(t.Context(), key, s.load).Wait(t.Context())
		must(t, err)
	}
	renewed, revoked := keyOf("renewed"), keyOf("revoked")
	for _, c := range []*Cache{a, b} {
		load(t, c, renewed, due)
		load(t, c, revoked, due)
	}

	refresh(a, renewed)
	refresh(b, renewed)
	holds(t, b, renewed, "t1")

	s.kind.Store(uint32(Outage))
	refresh(a, revoked)
	if e := load(t, replica(t, server), revoked, s.load); string(e.Value) != "old" {
		t.Errorf("an outage replaced a working token with %q", e.Value)
	}

	a.failures.removeAll()
	s.kind.Store(uint32(Rejection))
	refresh(a, revoked)
	eventually(t, "the other replica drops the token", func() bool { _, ok := b.Lookup(revoked); return !ok })
}

func TestWithoutRedisEntriesCarryOnAndRecordsFail(t *testing.T) {
	server, s, key := startRedis(t), &source{}, keyOf("subject")
	c := newCache(t, Options{Redis: connect(t, server)})
	server.Signal(syscall.SIGSTOP)

	load(t, c, key, s.load)
	holds(t, c, key, "t1")
	if !c.redis.breaker.slow.Load() {
		t.Error("the breaker is still closed for tokens")
	}
	_, _, readErr := c.Read(t.Context(), key, time.Minute).Wait(t.Context())
	_, _, updateErr := c.Update(t.Context(), key, func(context.Context, Record) (Record, error) {
		t.Error("a record was changed without its lease")
		return Record{}, nil
	}).Wait(t.Context())
	for _, err := range []error{readErr, updateErr} {
		if err == nil || errors.Is(err, ErrNotFound) {
			t.Errorf("an outage must not read as absence, got %v", err)
		}
	}

	if c.redis.breaker.fault.Load() == nil {
		t.Error("the breaker is still closed for records")
	}

	server.Signal(syscall.SIGCONT)
	eventually(t, "the breaker closes", func() bool { return c.redis.breaker.fault.Load() == nil && !c.redis.breaker.slow.Load() })
}

// lag delays every command.
type lag struct{}

func (lag) DialHook(next redis.DialHook) redis.DialHook { return next }

func (lag) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook { return next }

func (lag) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		time.Sleep(80 * time.Millisecond)
		return next(ctx, cmd)
	}
}

func TestARedisTooSlowForTokensStillServesRecords(t *testing.T) {
	client := connect(t, startRedis(t))
	client.AddHook(lag{})
	var slowProbes atomic.Int64
	c := newCache(t, Options{Redis: client, RedisTimeout: 20 * time.Millisecond, OnRedis: func(err error) {
		if err != nil && strings.Contains(err.Error(), "slower than") {
			slowProbes.Add(1)
		}
	}})

	load(t, c, keyOf("subject"), new(source).load)
	eventually(t, "two probes have left it open", func() bool { return slowProbes.Load() >= 2 })
	key := keyOf("session")
	must(t, c.Swap(t.Context(), key, Record{}, c.NewRecord(key, nil, time.Now().Add(time.Minute)), time.Minute))
}

func TestReplicasUpdateARecordOneAtATime(t *testing.T) {
	server, key, expires := startRedis(t), keyOf("session"), time.Now().Add(time.Minute)
	first := replica(t, server)
	must(t, first.Swap(t.Context(), key, Record{}, first.NewRecord(key, nil, expires), time.Minute))

	var all sync.WaitGroup
	for range 5 {
		c := replica(t, server)
		all.Go(func() {
			_, _, err := c.Update(t.Context(), key, func(ctx context.Context, old Record) (Record, error) {
				time.Sleep(10 * time.Millisecond)
				next := c.NewRecord(key, append(old.Value, 'x'), expires)
				return next, c.Swap(ctx, key, old, next, time.Minute)
			}).Wait(t.Context())
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()

	if record, err := first.Take(t.Context(), key); string(record.Value) != "xxxxx" {
		t.Errorf("got %q (%v)", record.Value, err)
	}
}

func TestAnErrorOfRedisNeverQuotesACommand(t *testing.T) {
	got := redisError(errors.New("ERR unknown command 'auth', with args beginning with: 'password'")).Error()
	if got != "redis: ERR unknown command 'auth'" {
		t.Errorf("got %q", got)
	}
}
