// Package backoff spaces out retries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Doubling returns the pause after a number of earlier retries. It starts at first and doubles up to limit.
func Doubling(retries int, first, limit time.Duration) time.Duration {
	return min(first<<min(retries, 16), limit)
}

// Delay is Doubling with a random part of up to half taken off, so that replicas do not retry in step.
func Delay(retries int, first, limit time.Duration) time.Duration {
	d := Doubling(retries, first, limit)
	return d - rand.N(d/2)
}

// Sleep reports false if ctx has ended by the time that it returns.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
