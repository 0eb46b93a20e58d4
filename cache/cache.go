package cache

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/internal/base/bounded"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/seal"
)

// DefaultMaxBytes is the default of [Options.MaxBytes].
const DefaultMaxBytes = 64 << 20

// Failures have room of their own, so that a flood of bad tokens evicts no good one.
const failureBytes = 4 << 20

// ErrNotFound reports that nothing readable is stored under a key.
var ErrNotFound = errors.New("not found")

// ConfigError is one bad setting: Path is its key in the configuration file, and Message says how to
// mend it. [errors.As] finds a *ConfigError in the errors of [New] and [Cache.SetKeys].
type ConfigError = field.Error

// Options configure a Cache.
type Options struct {
	// Keys are 32 bytes each. The first seals, and all open.
	Keys [][]byte
	// MaxBytes bounds the tokens in memory, and separately the records.
	MaxBytes uint64
	// Redis, if set, shares values and leases between replicas. It needs ContextTimeoutEnabled,
	// and the caller closes it.
	Redis redis.UniversalClient
	// RedisTimeout is half of what an entry waits for one call, before the replica carries on alone.
	// A record gets two tries, each of twice this and at least a second. The default is 100 ms.
	RedisTimeout time.Duration
	// OnRedis is told the result of each health probe: nil once Redis answers a write and a read.
	// With [ErrRedisFull] Redis is still in use.
	OnRedis func(error)
	// Transient is for a short-lived command. It hears no events, and is not counted as a replica.
	Transient bool
	// Logger is warned of what an operator should mend.
	Logger *slog.Logger
}

// Cache is safe for concurrent use. It must be closed.
type Cache struct {
	ring     *seal.Ring
	maxBytes uint64

	tokens    *tier
	failures  *tier
	histories *tier
	marks     *bounded.Map[mark, struct{}]
	copies    *tier // the records if there is no Redis, else brief copies of them

	redis   *redisStore // nil without Redis
	records store
	// undeleted holds the names whose history is still to be deleted from Redis.
	undeleted chan name
	losses    losses

	warmer      warmer
	revocations revocations
	feed        *revocationFeed // nil without Redis

	mu      sync.Mutex
	flights map[flightID]*flight
	running sync.WaitGroup
	closing chan struct{}

	stopWatching func()
}

// New returns a cache, and starts to watch Redis if there is one.
func New(opts Options) (*Cache, error) {
	ring, err := seal.NewRing("cache", opts.Keys)
	if err != nil {
		return nil, field.Under("keys", err)
	}
	size := cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	c := &Cache{
		ring:         ring,
		maxBytes:     size,
		tokens:       newTier(size, nil),
		failures:     newTier(failureBytes, nil),
		histories:    newTier(historyBytes, nil),
		marks:        bounded.New[mark, struct{}](maxMarks*markBytes, nil),
		flights:      map[flightID]*flight{},
		closing:      make(chan struct{}),
		losses:       losses{log: log},
		stopWatching: func() {},
	}
	if opts.Redis == nil {
		c.losses.warning = "sessions were evicted for lack of room, which logs their users out; raise cache.maxSize or use Redis"
		empty := len(c.seal(Key{}, Entry{}))
		c.copies = newTier(size, func(sealed []byte) {
			if len(sealed) > empty {
				c.losses.add(1)
			}
		})
		c.records = newMemoryStore(c.copies)
		return c, nil
	}
	c.losses.warning = "Redis is evicting keys, which can log users out; raise maxmemory, and set maxmemory-policy noeviction"
	c.copies = newTier(size, nil)
	c.redis = newRedisStore(opts.Redis, cmp.Or(opts.RedisTimeout, 100*time.Millisecond), log)
	c.records, c.undeleted, c.feed = c.redis, make(chan name, maxUndeleted), newRevocationFeed()

	ctx, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() { c.watch(ctx, opts.OnRedis) })
	if !opts.Transient {
		watcher.Go(func() { c.redis.events.listen(ctx) })
		watcher.Go(func() { c.watchRoom(ctx) })
	}
	c.stopWatching = func() { cancel(); watcher.Wait() }
	return c, nil
}

// SetKeys replaces the keys. What only a removed key could open becomes a miss.
func (c *Cache) SetKeys(keys [][]byte) error { return field.Under("keys", c.ring.SetKeys(keys)) }

// MaxBytes returns [Options.MaxBytes], with its default applied.
func (c *Cache) MaxBytes() uint64 { return c.maxBytes }

// Bytes returns the size of what is held in memory.
func (c *Cache) Bytes() uint64 { return c.tokens.bytes() + c.failures.bytes() + c.copies.bytes() }

// Close lets the flights under way finish and store their results, for as long as ctx allows. Work
// that is still queued is dropped.
func (c *Cache) Close(ctx context.Context) error {
	c.mu.Lock()
	if !isClosed(c.closing) {
		close(c.closing)
	}
	c.mu.Unlock()
	c.warmer.stop()

	finished := make(chan struct{})
	go func() {
		c.running.Wait()
		close(finished)
	}()
	var err error
	select {
	case <-finished:
	case <-ctx.Done():
		err = ctx.Err()
	}

	c.stopWatching()
	if c.redis != nil {
		c.redis.breaker.wait(ctx)
	}
	return err
}
