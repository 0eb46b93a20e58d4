package schedule

import (
	"iter"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

const (
	firstProbeDelay = 100 * time.Millisecond
	maxProbeDelay   = time.Second
	// hungAfter is how long a provider may leave its requests unanswered before it counts as failing.
	hungAfter = 2 * time.Second
	// A failure confirms an outage for confirmedFor. Two that are more than forgetAfter apart belong to
	// different outages, since the provider may have been well in between.
	confirmedFor = 2 * time.Second
	forgetAfter  = 30 * time.Second
	// maxSuspects bounds the subjects whose failure is remembered.
	maxSuspects = 4096
)

// outage knows whether the provider is down. It is once a connection fails, or once the first tries of
// two subjects fail with no answer in between. A subject that fails again shows nothing new, as it may
// be the cause. The provider is up again with its next answer.
type outage struct {
	// cause is the last failure, and nil while the provider is up.
	cause         error
	began, latest time.Time
	// unreachable says that cause is a failed connection, which a good connection disproves.
	unreachable bool
	pausedUntil time.Time
	victims     victims

	probe     *Turn
	probes    int
	nextProbe time.Time

	// suspects holds when each subject last failed, until it is answered.
	suspects map[uint64]time.Time
	// firstFailure is when a first try failed, if no answer has come since.
	firstFailure time.Time
	// answeredSend is the latest time at which a request that has been answered was sent.
	answeredSend time.Time
	// silentSince is since when a probe, or several requests, have been under way with no answer.
	silentSince time.Time
}

func (o *outage) down() bool { return o.cause != nil }

func (o *outage) length() time.Duration { return o.latest.Sub(o.began) }

// outlasts reports whether the outage has gone on too long for t to be kept waiting.
func (o *outage) outlasts(t *Turn) bool {
	return o.length() >= t.GiveUpAfter && (t.GiveUpAfter == 0 || o.unreachable || o.victims.includeLikeOf(t))
}

// confirmed reports whether the provider is down, and has been watched since it was last seen to be.
func (o *outage) confirmed(now time.Time) bool {
	if o.probe != nil {
		now = o.probe.began
	}
	return o.down() && now.Sub(o.nextProbe) < confirmedFor
}

func (o *outage) pausedPast(deadline, now time.Time) bool {
	return now.Before(o.pausedUntil) && deadline.Before(o.pausedUntil)
}

func (o *outage) silence(now time.Time) time.Duration {
	if o.silentSince.IsZero() {
		return 0
	}
	return now.Sub(o.silentSince)
}

// bestProbe returns next, unless that has failed and another turn has not, or not as lately.
func (o *outage) bestProbe(next *Turn, all iter.Seq[*Turn]) *Turn {
	for t := range all {
		if o.suspects[next.Subject].IsZero() {
			break
		}
		if o.suspects[t.Subject].Before(o.suspects[next.Subject]) {
			next = t
		}
	}
	return next
}

func (o *outage) started(t *Turn) {
	if o.down() {
		o.probe = t
	}
	if o.silentSince.IsZero() && (o.down() || t.inFlight > 1) {
		o.silentSince = t.began
	}
}

// record takes the outcome of t, which leaves inFlight under way. It reports whether that confirms an outage.
func (o *outage) record(t *Turn, outcome Outcome, inFlight int, now time.Time) bool {
	wasProbe := o.probe == t
	if wasProbe {
		o.probe = nil
	}
	if inFlight < 2 && o.probe == nil {
		o.silentSince = time.Time{}
	} else if outcome.Result == Answered {
		o.silentSince = now
	}

	switch outcome.Result {
	case Answered:
		delete(o.suspects, t.Subject)
		o.answeredSend = later(o.answeredSend, t.began)
		o.end(now)
	case Reachable:
		if o.unreachable {
			o.end(now)
		}
	case Failed, Unreachable:
		return o.fail(t, outcome, wasProbe, now)
	}
	return false
}

// end takes the provider as up, though not before a pause that it asked for is over.
func (o *outage) end(now time.Time) {
	if !now.Before(o.pausedUntil) {
		o.cause, o.unreachable, o.probe, o.probes, o.firstFailure = nil, false, nil, 0, time.Time{}
		o.victims = victims{}
	}
}

func (o *outage) fail(t *Turn, outcome Outcome, wasProbe bool, now time.Time) bool {
	isNews := outcome.Result == Unreachable || o.addSuspect(t.Subject, now)
	// A request that was sent later has been answered, so this failure is of the past, or of one token.
	isNews = isNews && !t.began.Before(o.answeredSend)

	if !o.down() {
		if !isNews {
			return false
		}
		if outcome.Result == Failed && now.Sub(o.firstFailure) > forgetAfter {
			o.firstFailure = now
			return false
		}
		o.began = now
	} else if now.Sub(o.nextProbe) > forgetAfter {
		o.began, o.latest = now, now
	}

	if isNews {
		o.cause, o.unreachable, o.latest = outcome.Cause, outcome.Result == Unreachable, now
	}
	o.victims.add(t)
	if isNews || wasProbe {
		o.pausedUntil = later(o.pausedUntil, now.Add(outcome.RetryAfter))
	}
	if wasProbe || o.probes == 0 {
		o.nextProbe = now.Add(backoff.Delay(o.probes, firstProbeDelay, maxProbeDelay))
		o.probes++
	}
	o.nextProbe = later(o.nextProbe, o.pausedUntil)
	return isNews || wasProbe && outcome.RetryAfter > 0
}

// addSuspect reports whether subject was not one yet.
func (o *outage) addSuspect(subject uint64, now time.Time) bool {
	_, known := o.suspects[subject]
	if o.suspects == nil || !known && len(o.suspects) >= maxSuspects {
		o.suspects = map[uint64]time.Time{}
	}
	o.suspects[subject] = now
	return !known
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
