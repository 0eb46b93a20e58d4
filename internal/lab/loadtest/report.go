package loadtest

import (
	"fmt"
	"math"
	"time"
)

// Report is the account of a run. Requests is the sum of the five counts that follow it.
type Report struct {
	Requests    int `json:"requests"`
	Delivered   int `json:"delivered"`
	Dropped     int `json:"dropped"`
	Denied      int `json:"denied"`
	Damaged     int `json:"damaged"`
	Unavoidable int `json:"unavoidable"`

	Passed   bool     `json:"passed"`
	Failures []string `json:"failures"`

	// Name is the scenario or the URL. About says what was done, and what counted as delivered.
	Name    string  `json:"name"`
	About   string  `json:"about"`
	Rate    int     `json:"rate"`
	Seconds float64 `json:"seconds"`

	DroppedBy     map[string]int `json:"droppedBy"`
	DeniedBy      map[string]int `json:"deniedBy"`
	DamagedBy     map[string]int `json:"damagedBy"`
	UnavoidableBy map[string]int `json:"unavoidableBy"`

	Redirects int `json:"redirects"`
	Tokens    int `json:"tokens"`
	// WarmedTokens is how many of Tokens were exchanged before the run.
	WarmedTokens int     `json:"warmedTokens"`
	Cold         Latency `json:"cold"`
	Warm         Latency `json:"warm"`
	// Rig is nil for a user's own gateway.
	Rig *RigCounts `json:"rig,omitempty"`

	Faults   []Fault `json:"faults"`
	Timeline []Step  `json:"timeline"`
}

// RigCounts are what the provider and Envoy counted for themselves.
type RigCounts struct {
	Exchanges         int     `json:"exchanges"`
	ExchangesPerToken float64 `json:"exchangesPerToken"`
	FailedChecks      int     `json:"failedChecks"`
}

// Latency describes delivered requests, in milliseconds from when each was due.
type Latency struct {
	Count      int     `json:"count"`
	Redirected int     `json:"redirected"`
	P50        float64 `json:"p50Ms"`
	P90        float64 `json:"p90Ms"`
	P99        float64 `json:"p99Ms"`
	Max        float64 `json:"maxMs"`
}

// Fault is something that a scenario did, in seconds from the start.
type Fault struct {
	At   float64 `json:"at"`
	What string  `json:"what"`
}

// Step describes the requests that were due from At, in seconds from the start, until the next step.
type Step struct {
	At          float64 `json:"at"`
	Cold        Latency `json:"cold"`
	Warm        Latency `json:"warm"`
	Failed      int     `json:"failed"`
	Unavoidable int     `json:"unavoidable"`
}

// report is called once nothing more is added.
func (t *tally) report(load Load, tokens int) *Report {
	r := &Report{
		Delivered: t.counts[delivered], Dropped: t.counts[dropped], Denied: t.counts[denied],
		Damaged: t.counts[damaged], Unavoidable: t.counts[unavoidable],
		DroppedBy: t.reasons[dropped], DeniedBy: t.reasons[denied], DamagedBy: t.reasons[damaged], UnavoidableBy: t.reasons[unavoidable],
		Passed: true, Failures: []string{}, Faults: []Fault{},
		Rate: load.Rate, Seconds: seconds(time.Since(t.began)), Redirects: t.redirects, Tokens: tokens,
		Cold: t.whole.cold.latency(), Warm: t.whole.warm.latency(),
	}
	for _, count := range t.counts {
		r.Requests += count
	}
	for i, p := range t.timeline {
		r.Timeline = append(r.Timeline, Step{seconds(time.Duration(i) * t.step), p.cold.latency(), p.warm.latency(), p.failed, p.lost})
	}

	if r.Dropped > 0 {
		r.fail(fmt.Sprintf("%d dropped", r.Dropped))
	}
	if r.Damaged > 0 {
		r.fail(fmt.Sprintf("%d damaged", r.Damaged))
	}
	if t.wronglyDenied > 0 {
		r.fail(fmt.Sprintf("%d denied through no fault of the token", t.wronglyDenied))
	}
	if r.Delivered == 0 {
		r.fail("nothing was delivered")
	}
	return r
}

func (r *Report) fail(why string) { r.Passed, r.Failures = false, append(r.Failures, why) }

func (s *sample) latency() Latency {
	if s.count == 0 {
		return Latency{}
	}
	ms := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	l := &s.latencies
	return Latency{s.count, s.redirected, ms(l.Quantile(.5)), ms(l.Quantile(.9)), ms(l.Quantile(.99)), ms(l.Max)}
}

func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*1000) / 1000 }
