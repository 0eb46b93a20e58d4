package cache

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// line is a queue with one place, whose turn the test gives.
type line struct {
	*source
	turn     chan struct{}
	left     atomic.Bool
	known    atomic.Bool
	deadline atomic.Pointer[func() time.Time]
	// staleFor is added to each token's end to give its StaleUntil.
	staleFor time.Duration
}

func newLine(s *source) *line { return &line{source: s, turn: make(chan struct{})} }

func openLine(s *source) *line {
	l := newLine(s)
	close(l.turn)
	return l
}

func (l *line) join(known bool, deadline func() time.Time) Place {
	l.known.Store(known)
	l.deadline.Store(&deadline)
	return l
}

func (l *line) Ready() <-chan struct{} { return l.turn }
func (l *line) Err() error             { return nil }
func (l *line) Leave()                 { l.left.Store(true) }

func (l *line) Load(ctx context.Context, refresh bool) Entry {
	e := l.load(ctx, refresh)
	e.StaleUntil = e.Expires.Add(l.staleFor)
	return e
}

func (l *line) fetch(t *testing.T, c *Cache, key Key) *Fetch {
	end := time.Now().Add(30 * time.Second)
	return c.Fetch(t.Context(), key, Interest{Deadline: end, KeepUntil: end}, l.join)
}

func (l *line) get(t *testing.T, c *Cache, key Key) Entry {
	t.Helper()
	f := l.fetch(t, c, key)
	defer f.Leave(true)
	e, _, err := f.Wait(t.Context())
	must(t, err)
	return e
}

func TestQueuedWorkLivesWhileSomeoneMayComeBack(t *testing.T) {
	for name, c := range map[string]struct {
		mayReturn bool
		life      time.Duration
	}{"after a redirect": {true, 30 * time.Second}, "after a hang-up": {false, retryTime}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, cache *Cache, s *source, key Key) {
				l := newLine(s)
				f := l.fetch(t, cache, key)
				synctest.Wait()
				awaited := func() bool { return !(*l.deadline.Load())().IsZero() }
				f.Leave(c.mayReturn)
				if awaited() != c.mayReturn {
					t.Errorf("on leaving, awaited is %t", awaited())
				}

				time.Sleep(c.life - time.Millisecond)
				if l.left.Load() || awaited() {
					t.Errorf("just before its end, left is %t and awaited %t", l.left.Load(), awaited())
				}
				time.Sleep(time.Millisecond)
				synctest.Wait()
				if s.wasCalled(t, 0); !l.left.Load() {
					t.Error("it is still queued")
				}
			})
		})
	}
}

func TestACallerThatComesBackKeepsTheWorkQueued(t *testing.T) {
	inBubble(t, func(t *testing.T, c *Cache, s *source, key Key) {
		l := newLine(s)
		l.fetch(t, c, key).Leave(false)
		time.AfterFunc(time.Minute, func() { close(l.turn) })
		if e := newLine(s).get(t, c, key); string(e.Value) != "t1" {
			t.Errorf("got %q", e.Value)
		}
	})
}

func TestQueuedWorkHoldsNoLeaseAndEndsWhenAnotherReplicaHasDoneIt(t *testing.T) {
	server, s, key := startRedis(t), &source{}, keyOf("subject")
	stuck, free := replica(t, server), replica(t, server)
	eventually(t, "events work", stuck.Events)
	queued := newLine(s)
	f := queued.fetch(t, stuck, key)
	defer f.Leave(true)
	if _, done, _ := f.WaitForStore(t.Context()); done {
		t.Fatal("it did not queue")
	}

	openLine(s).get(t, free, key)

	if e, _, err := f.Wait(t.Context()); string(e.Value) != "t1" || !e.Shared || !queued.left.Load() {
		t.Errorf("got %+v (%v)", e, err)
	}
}

func TestReplicasWhoseTurnsComeTogetherFetchOnce(t *testing.T) {
	server, s := startRedis(t), &source{delay: 5 * time.Millisecond}
	replicas := []*Cache{replica(t, server), replica(t, server), replica(t, server)}
	for i := range 30 {
		var all sync.WaitGroup
		for _, c := range replicas {
			all.Go(func() { openLine(s).get(t, c, keyOf(string(rune(i)))) })
		}
		all.Wait()
	}
	s.wasCalled(t, 30)
}

func TestAKeysPastOutlivesItsTokenButNotARejectionOrAPurge(t *testing.T) {
	for name, c := range map[string]struct {
		then         func(*testing.T, *Cache, *source, Key)
		known, stale bool
	}{
		"soon after":         {func(*testing.T, *Cache, *source, Key) {}, true, true},
		"past StaleUntil":    {func(*testing.T, *Cache, *source, Key) { time.Sleep(time.Minute) }, true, false},
		"much later":         {func(*testing.T, *Cache, *source, Key) { time.Sleep(historyTTL) }, false, false},
		"after a purge":      {func(t *testing.T, c *Cache, _ *source, key Key) { _, _ = c.Purge(t.Context(), key) }, false, false},
		"after a full purge": {func(t *testing.T, c *Cache, _ *source, _ Key) { _, _ = c.PurgeAll(t.Context()) }, false, false},
		"after a rejection": {func(t *testing.T, c *Cache, s *source, key Key) {
			s.kind.Store(uint32(Rejection))
			openLine(s).get(t, c, key)
			time.Sleep(time.Second)
		}, false, false},
	} {
		for _, staleFor := range []time.Duration{time.Minute, 0} {
			t.Run(fmt.Sprintf("%s, stale for %s", name, staleFor), func(t *testing.T) {
				inBubble(t, func(t *testing.T, cache *Cache, s *source, key Key) {
					first := openLine(s)
					first.staleFor = staleFor
					time.Sleep(time.Until(first.get(t, cache, key).Expires))
					c.then(t, cache, s, key)

					e, _, err := cache.Stale(t.Context(), key).Wait(t.Context())
					if stale := c.stale && staleFor > 0; stale && string(e.Value) != "t1" || !stale && !errors.Is(err, ErrNotFound) {
						t.Errorf("the stale token is %q (%v)", e.Value, err)
					}
					time.Sleep(staleTTL)
					next := openLine(s)
					if next.get(t, cache, key); next.known.Load() != c.known {
						t.Errorf("known is %t", !c.known)
					}
				})
			})
		}
	}
}

func TestARejectionThatRedisMissedStillEndsTheStaleTokenEverywhere(t *testing.T) {
	server, key := startRedis(t), keyOf("subject")
	rejecter, other := replica(t, server), replica(t, server)
	hasStale := func(c *Cache) bool {
		_, _, err := c.Stale(t.Context(), key).Wait(t.Context())
		return err == nil
	}
	other.storeHistory(t.Context(), key, Entry{Value: []byte("t"), Expires: time.Now(), StaleUntil: time.Now().Add(time.Hour)})
	eventually(t, "the stale token is stored", func() bool { return hasStale(other) })

	rejecter.redis.breaker.slow.Store(true) // until the next probe
	rejecter.deleteHistory(t.Context(), key)
	rejecter.evictAll()

	if hasStale(rejecter) {
		t.Error("the replica that saw the rejection serves it")
	}
	eventually(t, "no replica serves it", func() bool { return !hasStale(other) })
}
