package app

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// gcHeadroom is how much garbage may gather between collections when the cache is full. Go's default,
// as much again as the live heap, collects far too often when that is small and doubles memory when it
// is large.
const gcHeadroom = 32 << 20

// followMemoryLimit has the collector work harder near the container's limit, and follows a resize
// until ctx ends. GOMEMLIMIT overrides it.
func followMemoryLimit(ctx context.Context, log *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithRefreshInterval(ctx, time.Minute)); err != nil {
		log.Debug("no memory limit was found", "cause", err.Error())
	}
}

// tuneGC keeps the collector at gcPercent until ctx ends, unless GOGC is set.
func tuneGC(ctx context.Context, cacheSize uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 0; ; {
		runtimemetrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64(), cacheSize); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// gcPercent lets the heap grow by gcHeadroom, plus whatever part of cacheSize is still unused, before the
// next collection. Fewer collections matter because each visits every cached token. The result moves in
// steps of ten, as each change stops the world.
func gcPercent(live, cacheSize uint64) int {
	room := gcHeadroom + cacheSize - min(live, cacheSize)
	return int(min(max(room*10/max(live, 1), 5), 40)) * 10
}
