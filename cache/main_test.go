package cache

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestMain(m *testing.M) {
	logging.Disable()
	goleak.VerifyTestMain(m)
}

func testKeys() [][]byte { return [][]byte{bytes.Repeat([]byte{7}, 32)} }

func keyOf(credential string) Key { return NewScope("test").Key(credential) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCache(t *testing.T, opts Options) *Cache {
	t.Helper()
	if opts.Keys == nil {
		opts.Keys = testKeys()
	}
	c, err := New(opts)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close(context.Background())) })
	return c
}

func startRedis(t *testing.T) *rig.Redis {
	t.Helper()
	r, err := rig.Empty()
	must(t, err)
	t.Cleanup(r.Close)
	server, err := r.StartRedis("redis-server")
	must(t, err)
	return server
}

func connect(t *testing.T, server *rig.Redis) redis.UniversalClient {
	client := redis.NewClient(&redis.Options{Addr: server.Address, ContextTimeoutEnabled: true, MaxRetries: -1, DialerRetries: 1})
	t.Cleanup(func() { client.Close() })
	return client
}

// replica is patient with Redis, so that a starved test does not pass for an outage.
func replica(t *testing.T, server *rig.Redis) *Cache {
	return newCache(t, Options{Redis: connect(t, server), RedisTimeout: 5 * time.Second})
}

// source is a loader that counts its calls. Its tokens last 100 s and are due after 75.
type source struct {
	calls atomic.Int64
	kind  atomic.Uint32 // Token unless set
	delay time.Duration
}

func (s *source) load(context.Context, bool) Entry {
	n := s.calls.Add(1)
	time.Sleep(s.delay)
	now := time.Now()
	if kind := Kind(s.kind.Load()); kind != 0 {
		return Entry{Kind: kind, Value: []byte("failure"), Expires: now.Add(time.Second)}
	}
	return Entry{Kind: Token, Value: []byte{'t', '0' + byte(n)}, Expires: now.Add(100 * time.Second), RefreshAt: now.Add(75 * time.Second)}
}

func (s *source) wasCalled(t *testing.T, want int64) {
	t.Helper()
	if got := s.calls.Load(); got != want {
		t.Errorf("want %d loads, got %d", want, got)
	}
}

func load(t *testing.T, c *Cache, key Key, loader Loader) Entry {
	t.Helper()
	e, done, err := c.Load(t.Context(), key, loader).Wait(t.Context())
	if !done || err != nil {
		t.Errorf("done is %t, and the error %v", done, err)
	}
	return e
}

// holds checks the value in memory, where "" is none.
func holds(t *testing.T, c *Cache, key Key, want string) {
	t.Helper()
	if e, _ := c.Lookup(key); string(e.Value) != want {
		t.Errorf("want %q in memory, got %q", want, e.Value)
	}
}

func eventually(t *testing.T, what string, check func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !check(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
