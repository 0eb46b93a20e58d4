package cache

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

// answerAfter is a call to a Redis with this round trip.
func answerAfter(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { backoff.Sleep(ctx, d); return ctx.Err() }
}

func TestTheBreakerIsMorePatientForRecordsThanForTokens(t *testing.T) {
	const ms = time.Millisecond
	type outcome struct {
		took time.Duration
		ok   bool
	}
	for roundTrip, want := range map[time.Duration][4]outcome{ // two tokens, and then two records
		150 * ms:  {{150 * ms, true}, {150 * ms, true}, {150 * ms, true}, {150 * ms, true}},
		600 * ms:  {{200 * ms, false}, {0, false}, {600 * ms, true}, {600 * ms, true}},
		time.Hour: {{200 * ms, false}, {0, false}, {2000 * ms, false}, {0, false}},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := newBreaker(100 * ms)
			defer b.wait(t.Context())
			for i, want := range want {
				do, started := b.do, time.Now()
				if i >= 2 {
					do = b.doPatiently
				}
				err := do(t.Context(), answerAfter(roundTrip))
				if got := (outcome{time.Since(started), err == nil}); got != want {
					t.Errorf("call %d at %s: want %v, got %v", i, roundTrip, want, got)
				}
			}
		})
	}
}

func TestACallThatATokenGaveUpOnIsNotCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, ended := newBreaker(100*time.Millisecond), errors.New("it never ended")
		_ = b.do(t.Context(), func(ctx context.Context) error { ended = answerAfter(500 * time.Millisecond)(ctx); return ended })
		b.wait(t.Context())
		must(t, ended)
	})
}

func TestOneSilentNodeOpensNothingWhileOthersAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBreaker(100 * time.Millisecond)
		go func() { _ = b.do(t.Context(), answerAfter(time.Hour)) }()
		go func() { _ = b.doPatiently(t.Context(), answerAfter(time.Hour)) }()
		for range 100 {
			must(t, b.do(t.Context(), answerAfter(30*time.Millisecond)))
		}
	})
}
