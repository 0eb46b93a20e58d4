package schedule

import "time"

// Status is how the provider and its queue stand.
type Status struct {
	// Outage is the last failure while the provider is down, and nil otherwise. OutageLength is the
	// time from the first failure to that one, and Pause what is left of a wait that the provider asked for.
	Outage              error
	OutageLength, Pause time.Duration
	// Failing says that the provider has just been seen to be down, or has stopped answering.
	Failing bool
	// Soonest is the least time in which a new request can hope for an answer.
	Soonest time.Duration
	// Measured says that the provider has answered enough lately for its pace to be known.
	Measured bool
	// LastSlow is when an answer last showed that the provider is working through a queue of its own.
	LastSlow time.Time
	// Crowded says that enough requests are under way to have made such a queue.
	Crowded bool

	Queued int
	Full   bool
}

// Status takes constant time.
func (s *Scheduler) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	silence := s.outage.silence(now)
	status := Status{
		Failing:  s.outage.confirmed(now) || silence > hungAfter,
		Soonest:  max(s.pace.quickest(now), silence),
		Measured: s.pace.quickest(now) > 0,
		LastSlow: s.pace.lastSlow,
		Crowded:  s.inFlight > minWindow,
		Queued:   s.queue.size(),
		Full:     s.queue.ordinary >= s.queue.capacity,
	}
	if !s.outage.down() {
		status.Soonest += time.Duration(status.Queued) * s.pace.interval(now)
		return status
	}
	status.Outage, status.OutageLength = s.outage.cause, s.outage.length()
	status.Pause = max(s.outage.pausedUntil.Sub(now), 0)
	status.Soonest += max(s.outage.nextProbe.Sub(now), 0)
	return status
}
