package schedule

import "time"

// Turn is a request's place in the queue, and then its right to be sent.
type Turn struct {
	Request
	scheduler *Scheduler
	ready     chan struct{}
	err       error

	state turnState
	lane  *lane
	// These describe the moment at which the turn began. inFlight counts the turn itself.
	began            time.Time
	inFlight, window int
}

type turnState int

const (
	queued turnState = iota
	started
	finished
)

// Ready is closed when the request may be sent, or has been refused.
func (t *Turn) Ready() <-chan struct{} { return t.ready }

// Err returns why the request was refused, or nil. It may be called once Ready is closed.
func (t *Turn) Err() error { return t.err }

// Result is what a turn has shown about the provider.
type Result int

// The results.
const (
	// Unused means that nothing was sent, or nothing was learned.
	Unused Result = iota
	// Answered means that the provider gave a verdict, good or bad.
	Answered
	// Failed means that it did not, which this one request may have caused.
	Failed
	// Reachable and Unreachable say whether a connection could be made, which no token can cause.
	Reachable
	Unreachable
)

// Outcome is how a turn ended.
type Outcome struct {
	Result Result
	// Took comes with Answered.
	Took time.Duration
	// Cause comes with Failed and Unreachable, and RetryAfter too if the provider asked for a pause.
	Cause      error
	RetryAfter time.Duration
}

// Finish leaves the queue, or ends the turn. Any later call does nothing.
func (t *Turn) Finish(o Outcome) {
	s := t.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	switch t.state {
	case queued:
		s.queue.remove(t)
	case started:
		s.inFlight--
		if o.Result == Answered {
			s.pace.record(t, o.Took, now)
			s.pace.recordDrain(s.queue.size() > 0, now)
		}
		if s.outage.record(t, o, s.inFlight, now) {
			s.refuseOutlasted(now)
		}
	}
	t.state = finished
	s.dispatch(now)
}
