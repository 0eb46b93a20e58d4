package cache

import (
	"context"
	"errors"
)

var (
	errUnwanted = errors.New("nobody is waiting for the entry")
	// errLookAgain says that another replica has stored something, or has dropped the lease.
	errLookAgain = errors.New("look again")
)

// fetcher is the flight behind a Fetch.
type fetcher struct {
	*Cache
	flight *flight
	key    Key
	queue  Queue
	// stored is signalled when another replica stores a value under the key.
	stored <-chan struct{}
}

func (f *fetcher) run(ctx context.Context) (flightResult, error) {
	var stop func()
	f.stored, stop = f.onStored(f.key.name)
	defer stop()
	for {
		result, err := f.try(ctx)
		if !errors.Is(err, errLookAgain) {
			return result, err
		}
		if f.endIfUnwanted() {
			return flightResult{}, errUnwanted
		}
	}
}

func (f *fetcher) try(ctx context.Context) (flightResult, error) {
	w := f.newWork(f.key, false)
	if result, ok := w.inMemory(); ok {
		return result, nil
	}
	seen := f.readState(ctx, f.key)
	if w.enough(seen.value) {
		return w.share(seen.value), nil
	}
	f.flight.demand.known.Store(seen.history)
	w.noHistory = seen.answered && !seen.history
	if seen.leased {
		return f.awaitOwner(ctx, w)
	}

	place := f.queue(seen.history, f.flight.demand.deadline)
	defer place.Leave()
	if err := f.awaitTurn(place); err != nil {
		return flightResult{}, err
	}
	if f.redis == nil {
		return w.load(ctx, nil, place.Load), nil
	}

	l := newLease(f.redis, tokenSlot(f.key))
	defer l.release(ctx, nil, 0)
	switch stored, err := l.try(ctx, seen.value); {
	case err != nil:
		return w.load(ctx, l, place.Load), nil // Redis is failing, so the replica carries on alone
	case l.held:
		w.replaces(stored)
		return w.load(ctx, l, place.Load), nil
	case w.enough(stored):
		return w.share(stored), nil
	}
	return flightResult{}, errLookAgain
}

func (f *fetcher) awaitTurn(place Place) error {
	if !isClosed(place.Ready()) {
		f.flight.demand.markQueued()
		select {
		case <-place.Ready():
		case <-f.stored:
			return errLookAgain
		case <-f.flight.demand.lapse.C:
			return errLookAgain
		case <-f.closing:
			return errClosed
		}
	}
	if err := place.Err(); err != nil {
		return err
	}
	f.flight.demand.markQueued()
	return nil
}

// awaitOwner waits for the replica that has the lease. It holds no turn meanwhile, so if that replica
// stores nothing it must start over.
func (f *fetcher) awaitOwner(ctx context.Context, w *work) (flightResult, error) {
	f.flight.demand.markQueued()
	ctx, cancel := context.WithTimeout(ctx, flightTimeout)
	defer cancel()
	l := newLease(f.redis, tokenSlot(f.key))
	defer l.release(ctx, nil, 0)
	if stored, err := l.await(ctx, w.enough); err == nil && !l.held {
		return w.share(stored), nil
	}
	return flightResult{}, errLookAgain
}

// endIfUnwanted takes the flight off the list in the same step, so that nobody can join it too late.
func (f *fetcher) endIfUnwanted() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.flight.demand.lapsed() && !isClosed(f.closing) {
		return false
	}
	delete(f.flights, f.flight.id)
	return true
}
