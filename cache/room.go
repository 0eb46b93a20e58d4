package cache

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

const (
	warnInterval = time.Minute
	infoInterval = 5 * time.Second
)

// losses counts what a store evicts for lack of room, and warns of it now and then.
type losses struct {
	log     *slog.Logger
	warning string

	total  atomic.Uint64
	warned atomic.Int64 // when, in Unix nanoseconds
}

func (l *losses) add(n uint64) {
	total, now, last := l.total.Add(n), time.Now().UnixNano(), l.warned.Load()
	if now-last >= int64(warnInterval) && l.warned.CompareAndSwap(last, now) {
		l.log.Warn(l.warning, "total", total)
	}
}

// Evicted counts evictions that may have lost a record. Without Redis they are the records that
// memory had no room for, less the empty ones. With Redis, which does not say what it evicts, they
// are all its evictions since this replica first used a record, and none if it refuses INFO.
func (c *Cache) Evicted() uint64 { return c.losses.total.Load() }

// watchRoom follows each primary's count of evicted keys, until ctx ends.
func (c *Cache) watchRoom(ctx context.Context) {
	var mu sync.Mutex
	counts := map[string]uint64{} // by run_id, as a restart or a failover brings another count
	look := func(ctx context.Context, node redis.Cmdable) error {
		info := node.InfoMap(ctx)
		count, err := strconv.ParseUint(info.Item("Stats", "evicted_keys"), 10, 64)
		if err != nil {
			return info.Err()
		}
		mu.Lock()
		defer mu.Unlock()
		id := info.Item("Server", "run_id")
		if last, known := counts[id]; known && count > last && c.redis.usedRecords.Load() {
			c.losses.add(count - last)
		}
		counts[id] = count
		return nil
	}
	for {
		lookCtx, cancel := context.WithTimeout(ctx, c.redis.breaker.silence)
		err := c.redis.eachPrimary(lookCtx, look)
		cancel()
		pause := infoInterval
		if redis.IsPermissionError(err) {
			pause = warnInterval // the right is optional, and may yet be granted
		}
		if !backoff.Sleep(ctx, pause) {
			return
		}
	}
}
