package limit

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

const (
	// sharedChunks is how many reads all connections together may be ahead of gRPC: 16 MiB.
	sharedChunks = 1024
	// overloadMemory is how long after its last loss the server still counts as overloaded.
	overloadMemory = 500 * time.Millisecond
	// manyResets in one queue are the gateway's timeouts, and not a few clients that left.
	manyResets = 16
)

// errLate has a code that no gateway retries.
var errLate = status.Error(codes.DeadlineExceeded, "the Check queued for too long to be answered in time")

// backlog drops the Checks that have queued for too long, before they cost a goroutine or any decoding.
// It goes by this process's clock and the gateway's timeout, and never by the gateway's clock.
type backlog struct {
	pool            *Pool
	slots           chan struct{}
	overloadedUntil atomic.Int64
}

func newBacklog(pool *Pool) *backlog {
	return &backlog{pool: pool, slots: make(chan struct{}, sharedChunks)}
}

// admit runs on a connection's reader, as soon as gRPC has decoded a call's headers.
func (b *backlog) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	in, timeout := readAheadConnOf(ctx), time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok && call.FullMethodName == authv3.Authorization_Check_FullMethodName {
		timeout = time.Until(deadline)
	}
	in.timeout = max(in.timeout, timeout)
	if b.drops(in.arrival(in.stream), timeout) {
		in.pooled.progress()
		return ctx, errLate
	}
	return ctx, nil
}

// drops reports whether a call is to be dropped, and counts it if so.
func (b *backlog) drops(check arrival, timeout time.Duration) bool {
	drop := b.isLate(check, timeout) || check.abandoned
	if drop {
		b.pool.hit(LateChecks)
	}
	return drop
}

// arrival is what is known of a Check before it is read.
type arrival struct {
	queued    time.Duration
	abandoned bool
	// resets counts the calls on its connection that the gateway has given up on meanwhile.
	resets int
}

// isLate lets a Check use all of its timeout until Checks are being lost, so a burst that can be served
// is. From then on a third must do: serving the oldest would make every answer just too late.
func (b *backlog) isLate(check arrival, timeout time.Duration) bool {
	if check.queued <= timeout/3 {
		return false
	}
	now := b.pool.now()
	if check.queued < timeout && check.resets < manyResets && now >= b.overloadedUntil.Load() {
		return false
	}
	b.overloadedUntil.Store(now + int64(overloadMemory))
	return true
}
