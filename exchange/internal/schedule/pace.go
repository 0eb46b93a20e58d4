package schedule

import (
	"slices"
	"time"
)

const (
	// The estimates come from the last sampleCount answers. They need minSamples, and lapse after
	// sampleAge without a new one.
	sampleCount = 16
	minSamples  = 4
	sampleAge   = 10 * time.Second

	// minWindow is the fewest requests that may be under way, unless the concurrency is lower still.
	minWindow = 4
	// An answer is slow if it takes queueAllowance, or half, more than one from an idle provider. One
	// that takes maxAnswerTime is slow in any case, as it is close to timing out.
	queueAllowance = time.Second
	maxAnswerTime  = 6 * time.Second
)

// pace knows how quickly the provider answers, and how many requests to have under way.
//
// A provider that is sent more than it can work on queues them itself, out of reach of any priority,
// until they all time out. So the window shrinks while answers are slow for that reason.
type pace struct {
	concurrency, window int
	// unloaded is the time of an answer when few are under way.
	unloaded time.Duration
	lastSlow time.Time

	// times are those of the last answers, and intervals the same divided by the window.
	times, intervals []time.Duration
	lastAnswer       time.Time
}

// record takes an answer, which leaves inFlight under way.
func (p *pace) record(t *Turn, took time.Duration, inFlight int, now time.Time) {
	if now.Sub(p.lastAnswer) > sampleAge {
		p.times, p.intervals = nil, nil
	}
	p.times, p.intervals = keepLast(p.times, took), keepLast(p.intervals, took/time.Duration(t.window))
	p.lastAnswer = now

	if t.inFlight <= minWindow || p.unloaded == 0 {
		p.unloaded = max(took, (3*p.unloaded+took)/4) // it rises at once, so that a slow provider is not taken for a busy one
	}
	if took > min(p.unloaded+max(queueAllowance, p.unloaded/2), maxAnswerTime) {
		p.window, p.lastSlow = max(min(p.window-1, inFlight), minWindow), now
	} else {
		p.window++
	}
	p.window = min(p.window, p.concurrency)
}

func keepLast(samples []time.Duration, sample time.Duration) []time.Duration {
	if len(samples) == sampleCount {
		samples = slices.Delete(samples, 0, 1)
	}
	return append(samples, sample)
}

func (p *pace) backlogged(now time.Time) bool { return now.Sub(p.lastSlow) < queueAllowance }

// quickest and typical are times of an answer, and interval is the time from one answer to the next
// while requests are queued. Each is zero if too little is known.
func (p *pace) quickest(now time.Time) time.Duration { return p.quantile(p.times, 0, now) }
func (p *pace) typical(now time.Time) time.Duration  { return p.quantile(p.times, 0.5, now) }
func (p *pace) interval(now time.Time) time.Duration { return p.quantile(p.intervals, 0.5, now) }

func (p *pace) quantile(samples []time.Duration, q float64, now time.Time) time.Duration {
	if len(samples) < minSamples || now.Sub(p.lastAnswer) > sampleAge {
		return 0
	}
	var buffer [sampleCount]time.Duration
	sorted := append(buffer[:0], samples...)
	slices.Sort(sorted)
	return sorted[int(q*float64(len(sorted)-1))]
}
