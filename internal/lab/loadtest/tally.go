package loadtest

import (
	"fmt"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

type outcome int

const (
	delivered outcome = iota
	denied
	dropped
	damaged
	unavoidable
	outcomes
)

// verdict is how a request ended.
type verdict struct {
	outcome outcome
	// reason is the bridge's code for a denial, and otherwise a few words.
	reason string
	// wrongly marks a denial that fails the run.
	wrongly bool
}

type result struct {
	verdict
	due, ended time.Time
	cold       bool
	redirects  int
}

// timelineSteps is about how many points the timeline has.
const timelineSteps = 50

// tally counts results in memory that does not grow with their number. It is safe for concurrent use.
type tally struct {
	began time.Time
	step  time.Duration

	mu            sync.Mutex
	counts        [outcomes]int
	reasons       [outcomes]map[string]int
	wronglyDenied int
	redirects     int
	whole         period
	timeline      []*period
}

// period holds the requests that were due in one stretch of time.
type period struct {
	cold, warm   sample
	failed, lost int
}

// sample holds delivered requests.
type sample struct {
	count, redirected int
	latencies         vegeta.LatencyMetrics
}

func newTally(began time.Time, duration time.Duration) *tally {
	t := &tally{began: began, step: max(duration/timelineSteps, 100*time.Millisecond)}
	for o := range outcomes {
		t.reasons[o] = map[string]int{}
	}
	return t
}

func (t *tally) add(r result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[r.outcome]++
	t.reasons[r.outcome][r.reason]++
	t.redirects += r.redirects
	if r.wrongly {
		t.wronglyDenied++
	}
	step := int(r.due.Sub(t.began) / t.step)
	for len(t.timeline) <= step {
		t.timeline = append(t.timeline, &period{})
	}
	t.whole.add(r)
	t.timeline[step].add(r)
}

func (p *period) add(r result) {
	switch {
	case r.outcome == delivered && r.cold:
		p.cold.add(r)
	case r.outcome == delivered:
		p.warm.add(r)
	case r.outcome == unavoidable:
		p.lost++
	case r.outcome != denied || r.wrongly:
		p.failed++
	}
}

func (s *sample) add(r result) {
	s.count++
	s.redirected += min(r.redirects, 1)
	s.latencies.Add(r.ended.Sub(r.due))
}

func (t *tally) soFar() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.counts
	return fmt.Sprintf("%d delivered, %d denied, %d dropped, %d damaged, %d unavoidable", c[delivered], c[denied], c[dropped], c[damaged], c[unavoidable])
}
