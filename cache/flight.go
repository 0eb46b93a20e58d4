package cache

import (
	"context"
	"errors"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/bug"
)

// flightTimeout bounds a flight other than a [Fetch], its wait for the lease included.
const flightTimeout = 8 * time.Second

var errClosed = errors.New("the cache is closed")

// Flight is one caller's handle on work that runs on whether or not anyone waits for it.
type Flight[T any] struct {
	flight *flight
	open   func(flightResult) (T, error)
}

// flight is work that is shared by all who ask for the same job on the same name.
type flight struct {
	id      flightID
	started time.Time
	done    chan struct{}
	result  flightResult
	err     error
	// demand is nil unless the flight was started by Fetch.
	demand *demand
}

type flightID struct {
	job  string
	name name
}

// flightResult is what a flight hands to all its waiters. It stays sealed, and each opens its own copy.
type flightResult struct {
	sealed []byte
	shared bool
}

// Wait returns the flight's result, or done == false if ctx ends first.
func (f Flight[T]) Wait(ctx context.Context) (value T, done bool, err error) {
	select {
	case <-f.flight.done:
	case <-ctx.Done():
		if !isClosed(f.flight.done) {
			return value, false, nil
		}
	}
	if f.flight.err != nil {
		return value, true, f.flight.err
	}
	value, err = f.open(f.flight.result)
	return value, true, err
}

// startFlight starts work, or joins the flight that has the same job and key.
func (c *Cache) startFlight(ctx context.Context, job string, key Key, work func(context.Context) (flightResult, error)) *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := flightID{job, key.name}
	if f := c.flights[id]; f != nil {
		return f
	}
	f := &flight{id: id}
	c.launch(ctx, f, func(ctx context.Context) (flightResult, error) {
		ctx, cancel := context.WithTimeout(ctx, flightTimeout)
		defer cancel()
		return work(ctx)
	})
	return f
}

// launch runs work as f, with the values of ctx but not its cancellation. The caller holds c.mu.
func (c *Cache) launch(ctx context.Context, f *flight, work func(context.Context) (flightResult, error)) {
	f.started, f.done = time.Now(), make(chan struct{})
	if isClosed(c.closing) {
		f.err = errClosed
		close(f.done)
		return
	}
	c.flights[f.id] = f
	c.running.Go(func() {
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.flights[f.id] == f {
				delete(c.flights, f.id)
			}
			close(f.done)
		}()
		defer bug.Catch(&f.err)
		f.result, f.err = work(context.WithoutCancel(ctx))
	})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
