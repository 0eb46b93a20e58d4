package exchange

import "time"

// Health is how a provider stands, as this client has seen it.
type Health struct {
	// Outage is set while the provider is down, when it gets one request at a time as a probe.
	// OutageLength is how long that has been seen to last.
	Outage       *Error
	OutageLength time.Duration
	// Failing says that the provider has just been seen to be down, or has stopped answering.
	Failing bool
	// Soonest is the least time in which a new exchange can hope to finish, going by the queue and by
	// recent answers. It is zero if too little is known.
	Soonest time.Duration
	// Measured says that there are enough recent answers to go by.
	Measured bool
	// Queued counts the requests that wait for their turn.
	Queued int
}

// Health makes no network call.
func (c *Client) Health() Health {
	s := c.scheduler.Status()
	h := Health{OutageLength: s.OutageLength, Failing: s.Failing, Soonest: s.Soonest, Measured: s.Measured, Queued: s.Queued}
	if s.Outage != nil {
		h.Outage = outageError(s.Outage, s.Pause)
	}
	return h
}

// Saturated reports whether one more request would overflow the queue.
func (c *Client) Saturated() bool { return c.scheduler.Status().Full }

// outageError is for a request that is not sent, because an earlier one failed with cause.
func outageError(cause error, pause time.Duration) *Error {
	e := unsent(Unavailable, "the provider is down; its last failure: %v", cause)
	e.RetryAfter = pause
	return e
}
