package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Status is how a step ended.
type Status string

// The statuses. Only Failed makes a report unhealthy.
const (
	Passed  Status = "ok"
	Skipped Status = "skip"
	Warning Status = "warn"
	Failed  Status = "fail"
)

// Report is the whole checklist.
type Report struct {
	Healthy bool   `json:"healthy"`
	Steps   []Step `json:"steps"`
}

// Step is one line of the checklist.
type Step struct {
	Name         string  `json:"name"`
	Resource     string  `json:"resource"`
	Milliseconds float64 `json:"durationMs"`
	Finding
}

// Finding is what a step saw, and what to do about it.
type Finding struct {
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Diagnosis is stable. Cause explains it, and there is a remedy for each cause that it may have.
	Diagnosis string   `json:"diagnosis,omitempty"`
	Cause     string   `json:"cause,omitempty"`
	Remedies  []string `json:"remedies,omitempty"`
}

func passed(format string, args ...any) Finding {
	return Finding{Status: Passed, Detail: fmt.Sprintf(format, args...)}
}

func skipped(why string) Finding { return Finding{Status: Skipped, Detail: why} }

func failed(detail, diagnosis, cause string, remedies ...string) Finding {
	return Finding{Failed, detail, diagnosis, cause, remedies}
}

func warning(detail, diagnosis, cause string, remedies ...string) Finding {
	return Finding{Warning, detail, diagnosis, cause, remedies}
}

// waitFunc says what a step is now waiting for.
type waitFunc func(what string)

// checklist records the steps. All output goes through it, so that none can skip the cleaning.
type checklist struct {
	printer *Printer
	timeout time.Duration
	secret  string
	steps   []Step
}

// step times check, shows it while it is pending, and records its finding.
func (c *checklist) step(ctx context.Context, name, resource string, check func(context.Context, waitFunc) Finding) Finding {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	step, started := Step{Name: name, Resource: c.clean(resource)}, time.Now()

	waits, done := make(chan string), make(chan Finding)
	go func() { done <- check(ctx, func(what string) { waits <- what }) }()
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for what := "an answer"; ; {
		select {
		case what = <-waits:
		case <-tick.C:
			c.printer.pending(step, time.Since(started), c.clean(what))
		case step.Finding = <-done:
			step.Milliseconds = float64(time.Since(started).Microseconds()) / 1000
			step.Detail = c.clean(step.Detail)
			c.steps = append(c.steps, step)
			c.printer.finished(step)
			return step.Finding
		}
	}
}

// note records a finding that takes no work.
func (c *checklist) note(ctx context.Context, name, resource string, f Finding) {
	c.step(ctx, name, resource, func(context.Context, waitFunc) Finding { return f })
}

// clean makes others' text fit for a terminal, and removes the token in case a server has echoed it.
func (c *checklist) clean(text string) string {
	if c.secret != "" {
		text = strings.ReplaceAll(text, c.secret, "[token]")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

func (c *checklist) report() Report {
	return Report{Steps: c.steps, Healthy: !slices.ContainsFunc(c.steps, func(s Step) bool { return s.Status == Failed })}
}

// poll calls check until that is final or ctx ends, and returns its last finding.
func poll(ctx context.Context, check func() (f Finding, final bool)) Finding {
	for {
		f, final := check()
		if final {
			return f
		}
		select {
		case <-ctx.Done():
			return f
		case <-time.After(200 * time.Millisecond):
		}
	}
}
