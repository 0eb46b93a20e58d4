package schedule

import "time"

const (
	// maxDelay is the longest that Delay holds back a queue.
	maxDelay = 400 * time.Millisecond
	// For spacedFor after a delay, turns begin spacing apart. Let go all at once, their work and their
	// returning clients would take the CPU again.
	spacing, spacedFor = 10 * time.Millisecond, 3 * time.Second
)

// Delay starts no turn for d, unless it is urgent or the queue has waited for maxDelay. Turns then
// begin one by one for a while.
func (s *Scheduler) Delay(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delayUntil = later(s.delayUntil, time.Now().Add(d))
}

// delayEnd is when the next turn that is not urgent may begin.
func (s *Scheduler) delayEnd() time.Time {
	return later(s.queuedSince.Add(min(max(s.delayUntil.Sub(s.queuedSince), 0), maxDelay)), s.nextStart)
}

// spacesAfter reports whether the turn after t has to wait for spacing. That must cost no request, so
// it ends when the queue grows old or long, and is not for requests that have little time.
func (s *Scheduler) spacesAfter(t *Turn, now time.Time) bool {
	if now.Sub(s.delayUntil) >= spacedFor || now.Sub(s.queuedSince) >= spacedFor ||
		s.queue.size() >= min(s.queue.capacity/2, int(spacedFor/spacing)) {
		return false
	}
	deadline := t.Deadline() // zero while nobody waits
	return deadline.IsZero() || deadline.Sub(now) > 2*spacedFor+s.pace.slow(now)
}
