package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

// An event is one of these letters, followed by a replica's id or by the bytes of a name.
const (
	heartbeatEvent = "h"
	storedEvent    = "s" // a lease was released, and a value stored
	releasedEvent  = "r" // a lease was released with nothing stored
	announcedEvent = "a" // a stored value is about to be asked for
)

const (
	// heartbeatTTL is how long a heartbeat counts. It allows for a probe that times out.
	heartbeatTTL = 2 * time.Second
	// refusedInterval spaces the tries at a subscription that Redis refuses.
	refusedInterval = 5 * time.Second
)

// events is a replica's one subscription. Events only cut a wait short: they can be lost, so whoever
// waits for one also polls. They count as working while the replica hears its own heartbeat, which
// tests the rights, the connection and, after a failover, that it listens to the right server.
type events struct {
	client  redis.UniversalClient
	channel string
	id      string
	log     *slog.Logger

	waiters    waiters
	announced  announcements
	subscribed atomic.Bool
	working    atomic.Bool
	replicas   atomic.Int64
	heard      map[string]time.Time // each replica's last heartbeat; only listen uses it
	warned     sync.Once
}

func newEvents(client redis.UniversalClient, log *slog.Logger) *events {
	// Channels span a server's databases, whose replicas have nothing to do with each other.
	db := 0
	if single, ok := client.(*redis.Client); ok {
		db = single.Options().DB
	}
	return &events{client: client, channel: keyPrefix + "events:" + strconv.Itoa(db), id: rand.Text(), log: log, heard: map[string]time.Time{}}
}

// Events reports whether Redis tells this replica when another has finished. If not, it polls.
func (c *Cache) Events() bool { return c.redis != nil && c.redis.events.working.Load() }

// Replicas returns how many replicas have been heard from lately, this one included. Without
// [Cache.Events] that is 1.
func (c *Cache) Replicas() int {
	if c.redis == nil {
		return 1
	}
	return max(1, int(c.redis.events.replicas.Load()))
}

// onStored signals wake whenever a replica releases the lease on n having stored a value, and also
// when events resume after a gap that may have hidden that. Call it before looking in Redis.
func (c *Cache) onStored(n name) (wake <-chan struct{}, stop func()) {
	if c.redis == nil {
		return nil, func() {}
	}
	return c.redis.events.waiters.add(n, true)
}

// listen keeps a subscription until ctx ends.
func (e *events) listen(ctx context.Context) {
	for {
		err := e.receive(ctx)
		e.subscribed.Store(false)
		e.working.Store(false)
		pause := probeInterval
		if redis.IsPermissionError(err) {
			e.refused(err)
			clear(e.heard)
			pause = refusedInterval
		}
		e.countReplicas()
		if !backoff.Sleep(ctx, pause) {
			return
		}
	}
}

// receive serves one subscription, until it fails or stops carrying this replica's heartbeat.
func (e *events) receive(ctx context.Context) error {
	subscription := e.client.Subscribe(ctx)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })() // nothing else ends a read
	if err := subscription.Subscribe(ctx, e.channel); err != nil {
		return err
	}
	for deadline := time.Now().Add(heartbeatTTL); ; {
		left := time.Until(deadline)
		if left <= 0 {
			return errors.New("no heartbeat")
		}
		received, err := subscription.ReceiveTimeout(ctx, left)
		if err != nil {
			return err
		}
		e.subscribed.Store(true)
		if message, ok := received.(*redis.Message); ok {
			e.handle(message.Payload)
			if message.Payload == heartbeatEvent+e.id {
				deadline = time.Now().Add(heartbeatTTL)
			}
		}
	}
}

// handle ignores what it does not know, which a later release may send.
func (e *events) handle(event string) {
	if event == "" {
		return
	}
	switch kind, subject := event[:1], event[1:]; kind {
	case heartbeatEvent:
		e.heard[subject] = time.Now()
		e.countReplicas()
		if subject == e.id && !e.working.Swap(true) {
			e.waiters.wakeAll()
		}
	case storedEvent, releasedEvent, announcedEvent:
		if len(subject) != len(name{}) {
			return
		}
		n := name([]byte(subject))
		if kind != releasedEvent {
			e.announced.add(n)
		}
		if kind != announcedEvent {
			e.waiters.wake(n, kind == storedEvent)
		}
	}
}

func (e *events) countReplicas() {
	maps.DeleteFunc(e.heard, func(_ string, at time.Time) bool { return time.Since(at) > heartbeatTTL })
	e.replicas.Store(int64(len(e.heard)))
}

// heartbeat is what the probe should publish. It is empty while this replica could not hear it.
func (e *events) heartbeat() string {
	if !e.subscribed.Load() {
		return ""
	}
	return heartbeatEvent + e.id
}

func (e *events) refused(err error) {
	e.warned.Do(func() {
		e.log.Warn("Redis refuses events, so this replica polls it; add resetchannels &authzbridge:* +publish +subscribe to the user's ACL",
			"cause", redisError(err).Error())
	})
}
