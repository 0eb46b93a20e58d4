package app

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

// gcHeadroom is how much garbage may gather between collections when the cache is full. Go's default,
// as much again as the live heap, collects far too often when that is small and doubles memory when it
// is large.
const gcHeadroom = 32 << 20

// minGCPercent keeps a very large cache from being visited all the time. maxGCPercent bounds how far a flood
// can take a small heap before the next tuning.
const minGCPercent, maxGCPercent = 40, 1000

// tuneInterval bounds how long a heap that has grown is left with the percentage for a small one.
const tuneInterval = 50 * time.Millisecond

// followMemoryLimit has the collector work harder near the container's limit, and follows a resize
// until ctx ends. GOMEMLIMIT overrides it.
func followMemoryLimit(ctx context.Context, log *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithRefreshInterval(ctx, time.Minute)); err != nil {
		log.Debug("no memory limit was found", "cause", err.Error())
	}
}

// gcTuner keeps the collector at gcPercent. The zero value does nothing until it is run.
type gcTuner struct {
	mu        sync.Mutex
	cacheSize uint64
	percent   int
}

// run tunes until ctx ends, unless GOGC is set.
func (t *gcTuner) run(ctx context.Context, cacheSize uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	t.mu.Lock()
	t.cacheSize = cacheSize
	t.mu.Unlock()
	for t.tune(); backoff.Sleep(ctx, tuneInterval); {
		t.tune()
	}
}

// tune is also called by whatever meets a limit. A flood can multiply the live heap before run gets its
// next turn, and the percentage for a small heap would then let a large one grow tenfold.
func (t *gcTuner) tune() {
	if !t.mu.TryLock() {
		return
	}
	defer t.mu.Unlock()
	if t.cacheSize == 0 {
		return
	}
	// Go applies the percentage to the stacks too, and a flood of connections has many.
	sizes := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	runtimemetrics.Read(sizes)
	if percent := gcPercent(sizes[0].Value.Uint64()+sizes[1].Value.Uint64(), t.cacheSize); percent != t.percent {
		debug.SetGCPercent(percent)
		t.percent = percent
	}
}

// gcPercent lets the heap grow by gcHeadroom before the next collection. It may also take what is unused of
// cacheSize, up to four times the live heap in all. Fewer collections matter because each visits every cached
// token. The result moves in steps of ten, as each change stops the world.
func gcPercent(live, cacheSize uint64) int {
	unused := cacheSize - min(live, cacheSize)
	room := max(gcHeadroom, min(gcHeadroom+unused, 4*live))
	return int(min(max(room*10/max(live, 1)*10, minGCPercent), maxGCPercent))
}
