package cache

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// looks counts a store's calls of acquire, and runs after, if set, behind each.
type looks struct {
	store
	count atomic.Int64
	after func()
}

func (l *looks) acquire(ctx context.Context, s slot, owner string, seen []byte) ([]byte, bool, error) {
	value, leased, err := l.store.acquire(ctx, s, owner, seen)
	if l.count.Add(1); l.after != nil {
		l.after()
	}
	return value, leased, err
}

func anyValue([]byte) bool { return true }

func listening(t *testing.T, caches ...*Cache) {
	t.Helper()
	for _, c := range caches {
		eventually(t, "events work", c.Events)
	}
}

func signalled(t *testing.T, wake <-chan struct{}) {
	t.Helper()
	select {
	case <-wake:
	case <-time.After(10 * time.Second):
		t.Fatal("no signal came")
	}
}

func TestAReleaseBetweenALookAndTheWaitWakesTheWaiter(t *testing.T) {
	server := startRedis(t)
	a, b := replica(t, server), replica(t, server)
	listening(t, a, b)

	// Polling would take eventPoll in each round.
	const rounds = 10
	started := time.Now()
	for i := range rounds {
		s, value := tokenSlot(keyOf(strings.Repeat("k", i))), orNil(strings.Repeat("v", i%2))
		owner := newLease(a.redis, s)
		_, err := owner.await(t.Context(), anyValue)
		must(t, err)
		waiter := newLease(&looks{store: b.redis, after: func() {
			owner.release(t.Context(), value, time.Minute)
			time.Sleep(5 * time.Millisecond)
		}}, s)
		got, err := waiter.await(t.Context(), anyValue)
		if err != nil || string(got) != string(value) || waiter.held != (value == nil) {
			t.Errorf("got %q, and held is %t (%v)", got, waiter.held, err)
		}
		waiter.release(t.Context(), nil, 0)
	}
	if took := time.Since(started); took >= rounds/2*eventPoll {
		t.Errorf("%d rounds took %s", rounds, took)
	}
}

func TestAWaiterPollsQuicklyOnlyForAnOwnerThatPublishesNothing(t *testing.T) {
	t.Parallel()
	c := replica(t, startRedis(t))
	listening(t, c)
	looksAt := func(owner string) int64 {
		s, counter := tokenSlot(keyOf(owner)), &looks{store: c.redis}
		_, _, err := c.redis.acquire(t.Context(), s, owner, nil)
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _ = newLease(counter, s).await(ctx, anyValue)
		return counter.count.Load()
	}
	if current, old := looksAt(publisherMark+"A"), looksAt("A"); current > 4 || old < 6 || old > 20 {
		t.Errorf("%d looks in a second at a current owner, and %d at an old one", current, old)
	}
}

func TestOnStoredSignalsAStoredValueAndAGapButNoBareRelease(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	a, b := replica(t, server), replica(t, server)
	listening(t, a, b)
	empty, filled := keyOf("empty"), keyOf("filled")
	emptyWake, stopEmpty := b.onStored(empty.name)
	filledWake, stopFilled := b.onStored(filled.name)

	load(t, a, empty, func(context.Context, bool) Entry { return Entry{Kind: Outage} })
	load(t, a, filled, new(source).load)
	if signalled(t, filledWake); len(emptyWake) != 0 {
		t.Error("a release that stored nothing was signalled")
	}

	must(t, connect(t, server).ClientKillByFilter(t.Context(), "TYPE", "pubsub").Err())
	signalled(t, emptyWake)

	stopEmpty()
	stopFilled()
	if left := len(b.redis.events.waiters.byName); left != 0 {
		t.Errorf("%d names are still watched", left)
	}
}

func TestReplicasCountsThoseAliveInTheSameDatabase(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	elsewhere := redis.NewClient(&redis.Options{Addr: server.Address, DB: 1, ContextTimeoutEnabled: true})
	t.Cleanup(func() { elsewhere.Close() })
	stranger := newCache(t, Options{Redis: elsewhere})
	newCache(t, Options{Redis: connect(t, server), Transient: true})
	a, b := replica(t, server), replica(t, server)
	listening(t, a, b, stranger)

	eventually(t, "there are two", func() bool { return a.Replicas() == 2 })
	must(t, b.Close(t.Context()))
	eventually(t, "there is one", func() bool { return a.Replicas() == 1 })
	if alone := newCache(t, Options{}); alone.Replicas() != 1 || alone.Events() {
		t.Error("a cache without Redis has company")
	}
}

// warnings counts the lines of a log.
type warnings struct{ atomic.Int64 }

func (w *warnings) Write(line []byte) (int, error) { w.Add(1); return len(line), nil }
func (w *warnings) logger() *slog.Logger           { return slog.New(slog.NewTextHandler(w, nil)) }

func TestWithoutTheRightsForEventsReplicasWarnOnceAndStillLoadOnce(t *testing.T) {
	t.Parallel()
	for _, lack := range []string{"-publish", "-subscribe", "resetchannels"} {
		server, s, warned := startRedis(t), &source{delay: 30 * time.Millisecond}, new(warnings)
		must(t, connect(t, server).ACLSetUser(t.Context(), "default", lack).Err())
		a, b := newCache(t, Options{Redis: connect(t, server), RedisTimeout: 5 * time.Second, Logger: warned.logger()}), replica(t, server)
		eventually(t, "it warns", func() bool { return warned.Load() > 0 })

		b.Load(t.Context(), keyOf("subject"), s.load)
		load(t, a, keyOf("subject"), s.load)
		s.wasCalled(t, 1)
		if time.Sleep(2 * probeInterval); a.Events() || warned.Load() != 1 {
			t.Errorf("%s: Events is %t, after %d warnings", lack, a.Events(), warned.Load())
		}
	}
}
