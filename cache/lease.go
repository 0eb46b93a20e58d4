package cache

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

const (
	// leaseTTL is how long a dead owner keeps the others waiting.
	leaseTTL      = 2 * time.Second
	renewInterval = leaseTTL / 4

	// Where no event will come, polling starts fast, to catch a result within a Check's wait, and backs off.
	minPoll = 5 * time.Millisecond
	maxPoll = 250 * time.Millisecond
	// Where one will, polling only has to notice an owner that died.
	eventPoll = 400 * time.Millisecond

	// publisherMark starts the id of an owner that publishes its release. Older releases do not.
	publisherMark = "+"
)

var errLeaseTimeout = errors.New("timed out waiting for another replica")

// lease is the right to do the work for one slot.
type lease struct {
	store store
	slot  slot
	owner string
	held  bool

	stopRenewing func()
}

func newLease(st store, s slot) *lease {
	return &lease{store: st, slot: s, owner: publisherMark + rand.Text(), stopRenewing: func() {}}
}

// await returns the stored value once it is good enough, or once the lease is held. A held lease is
// renewed until it is released.
func (l *lease) await(ctx context.Context, enough func(value []byte) bool) ([]byte, error) {
	// Listening starts before the first look, so that no release falls between a look and the wait.
	released, stop := l.store.onRelease(l.slot)
	defer stop()
	var seen []byte
	for poll := minPoll; ; {
		value, leased, err := l.store.acquire(ctx, l.slot, l.owner, seen)
		switch {
		case ctx.Err() != nil:
			return nil, errLeaseTimeout
		case err != nil:
			return nil, err
		case leased:
			l.hold(context.WithoutCancel(ctx))
			return value, nil
		case value != nil && !bytes.Equal(value, seen):
			if enough(value) {
				return value, nil
			}
			seen = value
		default:
			pause := eventPoll
			if !l.store.signalsReleases() {
				pause, poll = poll, min(poll+poll/4, maxPoll)
			}
			select {
			case <-released:
			case <-time.After(pause):
			case <-ctx.Done():
				return nil, errLeaseTimeout
			}
		}
	}
}

// try takes the lease if that is free and nothing but seen is stored. It returns what is stored.
func (l *lease) try(ctx context.Context, seen []byte) ([]byte, error) {
	value, leased, err := l.store.acquire(ctx, l.slot, l.owner, seen)
	if err == nil && leased {
		l.hold(context.WithoutCancel(ctx))
	}
	return value, err
}

func (l *lease) hold(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for backoff.Sleep(ctx, renewInterval) {
			_ = l.store.renew(ctx, l.slot, l.owner) // three more tries come before it lapses
		}
	})
	l.held = true
	l.stopRenewing = func() { cancel(); renewer.Wait() }
}

// release stores value, if any, and ends the lease, even when ctx is over. If that fails the lease
// lapses, and at worst the work is done again.
func (l *lease) release(ctx context.Context, value []byte, ttl time.Duration) {
	l.stopRenewing()
	if l.held || value != nil {
		_ = l.store.release(context.WithoutCancel(ctx), l.slot, l.owner, value, ttl)
	}
	l.held = false
}
