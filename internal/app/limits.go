package app

import (
	"math"
	"runtime/debug"
	"syscall"

	"github.com/authzbridge/authzbridge/internal/limit"
)

const mebibyte = 1 << 20

// limits share out the memory that the chart's 512 MiB leave beside full caches. docs/operating.md
// states them. Whoever floods one listener takes no connection from another.
type limits struct {
	grpcConns, holdConns, publicConns, adminConns *limit.Pool
	checks, publicRequests                        *limit.Budget
}

func newLimits(hit func(limit.Name)) limits {
	// A quarter of the descriptors stays for providers, Redis, files and probes.
	descriptors := descriptorLimit()
	conns := min(connectionsFor(debug.SetMemoryLimit(-1)), descriptors/4)
	return limits{
		grpcConns:   limit.NewPool(conns, 8*mebibyte, hit),
		holdConns:   limit.NewPool(conns, 12*mebibyte, hit),
		publicConns: limit.NewPool(conns, 12*mebibyte, hit),
		adminConns:  limit.NewPool(min(128, descriptors/16), 2*mebibyte, hit),

		// Each has room for 768 held requests with 16 KB of headers, and for the rest of Envoy's 1,024.
		checks:         limit.NewBudget(80 * mebibyte),
		publicRequests: limit.NewBudget(72 * mebibyte),
	}
}

// connectionsFor is how many connections a listener keeps under the collector's memory limit, which is
// 90% of the container's: 2,048 for each 512 MiB of that.
func connectionsFor(memoryLimit int64) int {
	const conns, per = 2048, 460 * mebibyte
	if memoryLimit == math.MaxInt64 { // none is set
		return conns
	}
	return conns * int(min(max(memoryLimit/per, 1), 16))
}

func descriptorLimit() int {
	const plenty = 1 << 20
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return plenty
	}
	return int(min(files.Cur, plenty))
}

func (a *app) countLimit(name limit.Name) {
	a.metrics.limitHits.WithLabelValues(string(name)).Inc()
	if name == limit.LateChecks {
		a.authorizer.CountDroppedCheck()
	} else { // the other limits are on memory
		a.gc.tune()
	}
}
