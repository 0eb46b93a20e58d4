package loadtest

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// script is what a scenario's fault works with. The load goes on for as long as the fault runs.
type script struct {
	ctx      context.Context
	rig      *rig.Rig
	began    time.Time
	duration time.Duration
	progress io.Writer
	faults   []Fault

	mu   sync.Mutex
	loss *loss
}

// loss is a stretch of time in which failures of one kind cannot be avoided.
type loss struct {
	why     string
	matches func(result) bool
	// until is zero while it lasts.
	from, until time.Time
}

// pause lets a third of the run go by.
func (s *script) pause() { sleep(s.ctx, s.duration/3) }

func (s *script) mark(what string) {
	at := time.Since(s.began)
	s.faults = append(s.faults, Fault{seconds(at), what})
	if s.progress != nil {
		fmt.Fprintf(s.progress, "%4.0fs  -- %s\n", at.Seconds(), what)
	}
}

// expectLoss excuses the matching failures of requests that are open at any time from now until end
// is called.
func (s *script) expectLoss(why string, matches func(result) bool) (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &loss{why: why, matches: matches, from: time.Now()}
	s.loss = l
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.until = time.Now()
	}
}

func (s *script) excuse(r result) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.loss
	if l == nil || r.ended.Before(l.from) || !l.until.IsZero() && r.due.After(l.until) || !l.matches(r) {
		return ""
	}
	return l.why
}
