package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/authzbridge/authzbridge/internal/base/bug"
)

// maxTokenCalls bounds the calls for tokens that are under way, abandoned ones included.
const maxTokenCalls = 16 << 10

var (
	errSlow = errors.New("redis: no answer within twice redis.timeout")
	errBusy = errors.New("redis: too many calls are under way")
)

// breaker spares requests the wait for a Redis that is known to be failing. It opens in two stages:
// a slow Redis is skipped for tokens, which can be made again, and only one that is down is skipped
// for records too. Calls open it, and only the background probe closes it, so no request is spent on
// finding out.
type breaker struct {
	timeout time.Duration
	// silence is how long Redis may leave a call unanswered before its connection is given up.
	silence time.Duration

	slow  atomic.Bool
	fault atomic.Pointer[error] // set while Redis is down
	// answers counts the calls that Redis answered, and prompt those of them that were in time for a token.
	answers, prompt atomic.Uint64

	tokenCalls *semaphore.Weighted
}

func newBreaker(timeout time.Duration) *breaker {
	return &breaker{timeout: timeout, silence: max(time.Second, 2*timeout), tokenCalls: semaphore.NewWeighted(maxTokenCalls)}
}

// do makes a call for a token, and waits twice the timeout for it. A call that takes longer runs on,
// since cutting it short would close its connection, and the next would be slower still. So what
// call writes may be read only if do returns nil.
func (b *breaker) do(ctx context.Context, call func(context.Context) error) error {
	if fault := b.fault.Load(); fault != nil {
		return *fault
	}
	if b.slow.Load() {
		return errSlow
	}
	if !b.tokenCalls.TryAcquire(1) {
		return errBusy
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	result := make(chan error, 1)
	go func() {
		var err error
		defer func() { b.tokenCalls.Release(1); result <- err }()
		defer bug.Catch(&err)
		err = b.doPatiently(ctx, call)
	}()

	// Two waits, as one pause of this process could use up a single long one.
	var before uint64
	for range 2 {
		before = b.prompt.Load()
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(b.timeout):
		}
	}
	// If other calls got through meanwhile, the fault lies with one connection, or one node of a cluster.
	if b.prompt.Load() == before {
		b.slow.Store(true)
	}
	return errSlow
}

// doPatiently makes a call that has no fallback. If that fails and ctx has not ended it tries once
// more: with a stale connection, one failure says nothing about Redis.
func (b *breaker) doPatiently(ctx context.Context, call func(context.Context) error) error {
	var err error
	var before uint64
	for range 2 {
		if fault := b.fault.Load(); fault != nil {
			return *fault
		}
		before = b.answers.Load()
		if err = b.attempt(ctx, call); answered(err) || ctx.Err() != nil {
			return err
		}
	}
	if b.answers.Load() == before {
		b.fault.Store(&err)
	}
	return err
}

func (b *breaker) attempt(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), b.silence)
	defer cancel()
	started := time.Now()
	err := redisError(call(ctx))
	if answered(err) {
		b.answers.Add(1)
		if b.inTime(time.Since(started)) {
			b.prompt.Add(1)
		}
	}
	return err
}

// probed closes the breaker as far as a probe that was answered allows. It reports what stays open.
func (b *breaker) probed(took time.Duration) error {
	b.fault.Store(nil)
	if b.inTime(took) {
		b.slow.Store(false)
	} else if b.slow.Load() {
		return errors.New("redis: answering, but slower than twice redis.timeout, so tokens are not shared")
	}
	return nil
}

func (b *breaker) inTime(took time.Duration) bool { return took <= 2*b.timeout }

// wait returns when no call for a token is under way, or ctx ends.
func (b *breaker) wait(ctx context.Context) {
	if b.tokenCalls.Acquire(ctx, maxTokenCalls) == nil {
		b.tokenCalls.Release(maxTokenCalls)
	}
}

func answered(err error) bool { return err == nil || errors.Is(err, ErrRedisFull) }
