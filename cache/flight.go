package cache

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/authzbridge/authzbridge/internal/base/bug"
)

// flightTimeout bounds a flight, queue and lease included. It is below the 9 s of hold mode, so that
// a caller who waits to the end learns the real error.
const flightTimeout = 8 * time.Second

var errClosed = errors.New("the cache is closed")

// Flight is one caller's handle on work that runs on whether or not anyone waits for it.
type Flight[T any] struct {
	result <-chan singleflight.Result
	open   func(flightResult) (T, error)
}

// flightResult is what a flight hands to all its waiters. It stays sealed, and each opens its own copy.
type flightResult struct {
	sealed []byte
	shared bool
}

// Wait returns the flight's result, or done == false if ctx ends first. It gives a result only once.
func (f Flight[T]) Wait(ctx context.Context) (value T, done bool, err error) {
	var result singleflight.Result
	select {
	case result = <-f.result:
	case <-ctx.Done():
		select {
		case result = <-f.result:
		default:
			return value, false, nil
		}
	}
	if result.Err != nil {
		return value, true, result.Err
	}
	value, err = f.open(result.Val.(flightResult))
	return value, true, err
}

// startFlight starts work, or joins the flight that has the same job and key. The work keeps the
// values of ctx but not its cancellation.
func (c *Cache) startFlight(ctx context.Context, job string, key Key, work func(context.Context) (flightResult, error)) <-chan singleflight.Result {
	return c.group.DoChan(job+string(key.name[:]), func() (_ any, err error) {
		if !c.countFlight() {
			return nil, errClosed
		}
		defer c.flights.Done()
		defer bug.Catch(&err)

		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flightTimeout)
		defer cancel()
		return work(ctx)
	})
}

// countFlight adds a flight to those that Close waits for. It reports false once Close has begun.
func (c *Cache) countFlight() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.flights.Add(1)
	}
	return !c.closed
}
