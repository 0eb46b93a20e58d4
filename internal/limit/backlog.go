package limit

import (
	"context"
	"math"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

const (
	// sharedChunks is how many reads all connections together may be ahead of gRPC: 16 MiB.
	sharedChunks = 1024
	// manyResets in one queue are the gateway's timeouts, and not a few clients that left.
	manyResets = 16
)

// errLate has a code that gateways neither retry nor hold against the replica. Envoy's outlier detection
// would count DEADLINE_EXCEEDED as a 504.
var errLate = status.Error(codes.Canceled, "the Check queued for too long to be answered in time")

// backlog drops the Checks that have queued for too long, before they cost a goroutine or any decoding.
// It goes by this process's clock and the gateway's timeout, and never by the gateway's clock.
type backlog struct {
	slots chan struct{}
}

func newBacklog() *backlog { return &backlog{slots: make(chan struct{}, sharedChunks)} }

// admit runs on a connection's reader, as soon as gRPC has decoded a call's headers.
func (b *backlog) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	in, timeout := readAheadConnOf(ctx), time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok && call.FullMethodName == authv3.Authorization_Check_FullMethodName {
		timeout = time.Until(deadline)
	}
	in.timeout = max(in.timeout, timeout)
	if in.drops(in.arrival(in.stream), timeout) {
		in.pooled.progress()
		return ctx, errLate
	}
	return ctx, nil
}

// drops reports whether a call is to be dropped, and counts it if so.
func (in *readAheadConn) drops(check arrival, timeout time.Duration) bool {
	drop := in.queue.isOverloaded(check, in.timeout, in.pooled.pool.now()) && check.queued > timeout/3 ||
		check.queued >= timeout || check.abandoned
	if drop {
		in.pooled.pool.hit(LateChecks)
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

// queue is the state of one connection's backlog since that was last empty.
type queue struct {
	began  int64
	losing bool
}

// isOverloaded reports whether Checks get only a third of their timeout, as serving the oldest would make
// every answer just too late. That takes a queue that has lost Checks and has stood for two timeouts,
// which one left by a burst or a pause does not.
func (q *queue) isOverloaded(check arrival, timeout time.Duration, now int64) bool {
	q.losing = q.losing || check.queued >= timeout || check.resets >= manyResets
	return q.losing && time.Duration(now-q.began)/2 >= timeout
}
