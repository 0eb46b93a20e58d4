package schedule

import (
	"math"
	"slices"
	"time"
)

const (
	// The estimates come from the last sampleCount answers. They need minSamples, and lapse after
	// sampleAge without a new one.
	sampleCount = 16
	minSamples  = 4
	sampleAge   = 10 * time.Second

	// The rate at which a queue drains is averaged over about drainMemory, and trusted after minDrainTime.
	drainMemory  = 5 * time.Second
	minDrainTime = 2 * time.Second

	// minWindow is the fewest requests that may be under way, unless the concurrency is lower still.
	minWindow = 4
	// An answer is slow if it takes queueAllowance, or half, more than one from an idle provider. One
	// that takes maxAnswerTime is slow in any case, as it is close to timing out.
	queueAllowance = 500 * time.Millisecond
	maxAnswerTime  = 6 * time.Second
	// backlogRun slow answers in a row show a backlog.
	backlogRun = 3
	// backlogMemory is how long a slow answer keeps the window from growing quickly. Other replicas'
	// answers come between this one's.
	backlogMemory = 5 * time.Second
)

// pace knows how quickly the provider answers, and how many requests to have under way.
//
// A provider that is sent more than it can work on queues them itself, out of reach of any priority,
// until they all time out. So the window shrinks while answers are slow for that reason.
type pace struct {
	concurrency, window int
	// proven is the most that the provider has been seen to take at once without queueing any.
	proven int
	// unloaded is the time of an answer when few are under way: the median of lightTimes, the last such.
	unloaded           time.Duration
	lightTimes         []time.Duration
	lastSlow, shrunkAt time.Time
	// slowRun counts the slow answers in a row that were sent after lastPromptBegan, as no prompt one was.
	slowRun         int
	lastPromptBegan time.Time

	// times are those of the last answers, and intervals the same divided by the window.
	times, intervals []time.Duration
	lastAnswer       time.Time

	// drained counts the answers that came while requests were queued, and drainTime is the seconds that
	// they took. Both fade with age. drainedAt is the last answer.
	drained, drainTime float64
	drainedAt          time.Time
}

func (p *pace) record(t *Turn, took time.Duration, now time.Time) {
	if now.Sub(p.lastAnswer) > sampleAge {
		p.times, p.intervals = nil, nil
	}
	p.times, p.intervals = keepLast(sampleCount, p.times, took), keepLast(sampleCount, p.intervals, took/time.Duration(t.window))
	p.lastAnswer = now

	p.recordUnloaded(t, took)
	allowance := max(queueAllowance, p.unloaded/2)
	slowPast := min(p.unloaded+allowance, maxAnswerTime)
	if took <= slowPast {
		p.lastPromptBegan, p.slowRun = later(p.lastPromptBegan, t.began), 0
	}
	switch {
	case took > slowPast:
		p.lastSlow = now
		// A backlog slows nearly every answer, and lets none overtake. Other slow ones are only the tail that
		// every provider has.
		if t.began.After(p.lastPromptBegan) {
			p.slowRun++
		}
		if p.slowRun >= backlogRun || p.quantile(p.times, 0.1, now) > slowPast {
			p.shrink(t, took, p.unloaded+allowance/2, now)
		}
	case took < p.unloaded+allowance/2:
		// An answer that uses much of its request's time may only seem prompt, because other replicas keep
		// the provider busy. Then, and after a backlog, the window grows by one in a round trip.
		costly := t.Deadline != nil && 3*took > t.Deadline().Sub(t.Since)
		if !costly {
			p.proven = max(p.proven, t.inFlight)
		}
		if !costly && !p.backlogged(now) || t.inFlight >= p.window {
			p.window = min(p.window+1, p.concurrency)
		}
	}
}

// shrink goes by Little's law: it finds how many under way would have kept the provider as busy, and
// had t answered in wanted.
func (p *pace) shrink(t *Turn, took, wanted time.Duration, now time.Time) {
	if t.inFlight <= p.proven {
		p.proven = 0
	}
	if enough := max(int(time.Duration(t.inFlight)*wanted/took), p.proven, minWindow); enough < p.window {
		p.window, p.shrunkAt = enough, now
	}
}

// recordUnloaded takes the time of an answer, if that shows the provider with little to do. Just after
// the window has shrunk it does not, as other replicas' requests may still be queued there.
func (p *pace) recordUnloaded(t *Turn, took time.Duration) {
	if p.unloaded == 0 || t.inFlight <= minWindow && t.began.Sub(p.shrunkAt) > took {
		p.lightTimes = keepLast(minSamples, p.lightTimes, took)
		p.unloaded = slices.Sorted(slices.Values(p.lightTimes))[(len(p.lightTimes)-1)/2]
	}
}

// reopen restores the window after a quiet spell, so that a burst is not held to an old finding.
func (p *pace) reopen(now time.Time) {
	if now.Sub(p.lastAnswer) > sampleAge {
		p.window = p.concurrency
	}
}

// recordDrain takes the time of an answer, and whether any requests are still queued.
func (p *pace) recordDrain(queued bool, now time.Time) {
	gap := now.Sub(p.drainedAt)
	// A long gap is an outage or an idle spell, and not the provider's pace.
	if !queued || gap > sampleAge || gap > 2*p.slow(now) {
		p.drained, p.drainTime = 0, 0
	} else {
		fade := math.Exp(-gap.Seconds() / drainMemory.Seconds())
		p.drained, p.drainTime = p.drained*fade+1, p.drainTime*fade+gap.Seconds()
	}
	p.drainedAt = now
}

func keepLast(count int, samples []time.Duration, sample time.Duration) []time.Duration {
	if len(samples) == count {
		samples = slices.Delete(samples, 0, 1)
	}
	return append(samples, sample)
}

func (p *pace) backlogged(now time.Time) bool { return now.Sub(p.lastSlow) < backlogMemory }

// quickest and slow are the times of recent answers: the least, and one that nine in ten beat. Each is
// zero if too little is known.
func (p *pace) quickest(now time.Time) time.Duration { return p.quantile(p.times, 0, now) }
func (p *pace) slow(now time.Time) time.Duration     { return p.quantile(p.times, 0.9, now) }

// interval is the time from one answer to the next while requests are queued, or zero if too little is
// known. Until a queue has been seen to drain, the provider is taken to work on a whole window at once.
func (p *pace) interval(now time.Time) time.Duration {
	if p.drainTime >= minDrainTime.Seconds() && now.Sub(p.drainedAt) <= sampleAge {
		return time.Duration(p.drainTime / p.drained * float64(time.Second))
	}
	return p.quantile(p.intervals, 0.5, now)
}

func (p *pace) quantile(samples []time.Duration, q float64, now time.Time) time.Duration {
	if len(samples) < minSamples || now.Sub(p.lastAnswer) > sampleAge {
		return 0
	}
	var buffer [sampleCount]time.Duration
	sorted := append(buffer[:0], samples...)
	slices.Sort(sorted)
	return sorted[int(q*float64(len(sorted)-1))]
}
