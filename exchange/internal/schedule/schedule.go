// Package schedule decides when each request may be sent to a provider.
//
// A request joins, waits for its turn, is sent, and reports the outcome. Three things follow from the
// outcomes, each in its own file: who goes next (queue.go), whether the provider is down (outage.go),
// and how many it can take at once (pace.go).
package schedule

import (
	"errors"
	"sync"
	"time"
)

// The reasons, besides an outage, why a request is refused its turn.
var (
	ErrFull    = errors.New("too many requests are queued for the provider")
	ErrTooLong = errors.New("the queue for the provider is longer than the request can wait")
)

// Rank is a request's priority. A lower one goes first.
type Rank int

// The ranks.
const (
	// Urgent is for refreshes and logins.
	Urgent Rank = iota
	// Known is for subjects that are known to be good.
	Known
	Stranger
)

// Request describes what wants a turn.
type Request struct {
	Rank Rank
	// Address groups requests. Within a rank, the addresses take turns.
	Address string
	// Subject is a digest of the token, by which an outage is told from one token that always fails.
	Subject uint64
	// Since orders the requests of one address.
	Since time.Time
	// Deadline returns when the result stops being of use, or zero while nobody is waiting for it.
	Deadline func() time.Time
	// GiveUpAfter is the length of an outage after which the request is not kept waiting any more. With
	// zero it never queues in one, though it may be the next probe.
	GiveUpAfter time.Duration
	// Admitted says that another queue has already found the wait short enough.
	Admitted bool
	// SkipDelay exempts the request from [Scheduler.Delay].
	SkipDelay bool
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	mu       sync.Mutex
	queue    queue
	outage   outage
	pace     pace
	inFlight int
	// delayUntil holds back a queue that is new. queuedSince is when it was last empty.
	delayUntil, queuedSince time.Time
	// nextStart spaces the turns after a delay.
	nextStart time.Time
	// wake dispatches at the end of a delay, and when a probe is due.
	wake *time.Timer
}

// New returns a scheduler that lets up to concurrency requests be under way, and capacity wait. Urgent
// requests have as much room again.
func New(concurrency, capacity int) *Scheduler {
	return &Scheduler{queue: queue{capacity: capacity}, pace: pace{window: concurrency, concurrency: concurrency}}
}

// Join returns r's turn, which may already be ready or refused. It must be finished.
func (s *Scheduler) Join(r Request) *Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	t := &Turn{Request: r, scheduler: s, ready: make(chan struct{})}
	if s.inFlight == 0 {
		s.pace.reopen(now)
	}
	if s.queue.size() == 0 {
		s.queuedSince = now
	}
	s.queue.add(t)
	s.dispatch(now)
	if t.state == queued && r.SkipDelay && !s.outage.down() && s.maySend(now) {
		s.queue.serve(t)
		s.start(t, now)
	}
	if t.state != queued {
		return t
	}

	if err := s.whyHopeless(t, now); err != nil {
		s.refuse(t, err)
	} else if surplus := s.queue.surplus(t, s.usefulAfter(now)); surplus != nil {
		s.refuse(surplus, ErrFull)
	}
	return t
}

// TryJoin returns a turn if one can be had without waiting, or else nil.
func (s *Scheduler) TryJoin() *Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.queue.size() > 0 || !s.maySend(now) {
		return nil
	}
	t := &Turn{scheduler: s, ready: make(chan struct{})}
	s.start(t, now)
	return t
}

// whyHopeless returns why waiting would not help t, which is queued, or nil if it might.
func (s *Scheduler) whyHopeless(t *Turn, now time.Time) error {
	deadline := t.Deadline()
	if s.outage.down() {
		mayProbe := t.GiveUpAfter == 0 && s.outage.probe == nil && s.queue.size() == 1
		if s.outage.confirmed(now) && s.outage.outlasts(t) && !mayProbe {
			return s.outage.cause
		}
		if s.outage.pausedPast(deadline, now) {
			return s.outage.cause
		}
		return nil // the pace from before the outage says little about the one after it
	}
	if t.Admitted {
		return nil
	}
	// A tenth is kept back, as the pace is only an estimate.
	wait := time.Duration(s.queue.ahead(t, s.usefulAfter(now))) * s.pace.interval(now)
	if wait > 0 && wait+s.pace.slow(now) > deadline.Sub(now)*9/10 {
		return ErrTooLong
	}
	return nil
}

// usefulAfter returns the earliest deadline that a request sent now can be expected to meet.
func (s *Scheduler) usefulAfter(now time.Time) time.Time {
	return now.Add(s.pace.slow(now) * 5 / 4)
}

func (s *Scheduler) maySend(now time.Time) bool {
	return s.inFlight < s.pace.window && (!s.outage.down() || s.outage.probe == nil && !now.Before(s.outage.nextProbe))
}

// dispatch hands out every turn that can begin now.
func (s *Scheduler) dispatch(now time.Time) {
	delayEnd := s.delayEnd()
	for s.queue.size() > 0 && s.maySend(now) && (s.queue.urgent > 0 || !now.Before(delayEnd)) {
		t := s.queue.next(s.usefulAfter(now), now.Add(2*s.pace.slow(now)))
		if s.outage.down() {
			t = s.outage.bestProbe(t, s.queue.all())
		}
		s.queue.serve(t)
		s.start(t, now)
		if s.spacesAfter(t, now) {
			s.nextStart = now.Add(spacing)
			delayEnd = s.nextStart
		}
	}

	if s.wake != nil {
		s.wake.Stop()
	}
	resume := delayEnd
	if s.outage.down() {
		resume = later(resume, s.outage.nextProbe)
	}
	if s.queue.size() > 0 && now.Before(resume) {
		s.wake = time.AfterFunc(resume.Sub(now), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.dispatch(time.Now())
		})
	}
}

func (s *Scheduler) start(t *Turn, now time.Time) {
	s.inFlight++
	t.state, t.began, t.inFlight, t.window = started, now, s.inFlight, s.pace.window
	s.outage.started(t)
	close(t.ready)
}

// refuse blames the outage, if there is one, since that is why the queue does not move.
func (s *Scheduler) refuse(t *Turn, err error) {
	if s.outage.down() {
		err = s.outage.cause
	}
	s.queue.remove(t)
	t.state, t.err = finished, err
	close(t.ready)
}

// refuseOutlasted ends the wait of those for whom the outage has gone on too long.
func (s *Scheduler) refuseOutlasted(now time.Time) {
	var outlasted []*Turn
	for t := range s.queue.all() {
		if s.outage.outlasts(t) || s.outage.pausedPast(t.Deadline(), now) {
			outlasted = append(outlasted, t)
		}
	}
	for _, t := range outlasted {
		s.refuse(t, s.outage.cause)
	}
}
