package app

import (
	"syscall"

	"github.com/authzbridge/authzbridge/internal/limit"
)

const mebibyte = 1 << 20

// limits share out the memory that the chart's 512 MiB leave beside full caches. docs/operating.md
// states them. Whoever floods one listener takes nothing from the probes, and no budget from Checks.
type limits struct {
	grpcConns, httpConns, adminConns      *limit.Pool
	checks, publicRequests, adminRequests *limit.Budget
}

func newLimits(hit func(limit.Name)) limits {
	// A quarter of the descriptors stays for providers, Redis, files and probes.
	descriptors := descriptorLimit()
	return limits{
		grpcConns:  limit.NewPool(min(2048, descriptors/4), 8*mebibyte, hit),
		httpConns:  limit.NewPool(min(4096, descriptors/2), 24*mebibyte, hit),
		adminConns: limit.NewPool(min(128, descriptors/16), 2*mebibyte, hit),

		checks:         limit.NewBudget(64 * mebibyte),
		publicRequests: limit.NewBudget(48 * mebibyte),
		adminRequests:  limit.NewBudget(2 * mebibyte),
	}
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
	}
}
