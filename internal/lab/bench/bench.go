// Package bench measures the figures of docs/performance.md, with the bridge as a separate process.
// It reads /proc, and so needs Linux.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// ErrMissed reports that every figure was measured, and that one or more missed its target.
var ErrMissed = errors.New("a target was missed")

// Options say what to measure.
type Options struct {
	// Figures are names from Names. The default is all.
	Figures []string
	// Binary is the bridge.
	Binary string
	// Scale, up to 1, shortens every run. Only figures at 1 can be held against the targets.
	Scale float64
	// Chart, if set, is where the capacity figure writes its SVG.
	Chart string
	// Out gets the results, and Progress each sample.
	Out, Progress io.Writer
}

type bench struct {
	Options
	missed bool
	// highest is the rate that the capacity figure found, once it has run.
	highest int
}

type figure struct {
	name    string
	measure func(*bench, context.Context) error
}

func figures() []figure {
	return []figure{
		{"cpu", (*bench).cpu}, {"validate", (*bench).validated}, {"session", (*bench).session}, {"everything", (*bench).everything},
		{"scale", (*bench).scale}, {"cold", (*bench).cold}, {"start", (*bench).start},
		{"teams", (*bench).teams}, {"growth", (*bench).growth}, {"logout", (*bench).logout},
		{"burst", (*bench).burst}, {"saturation", (*bench).saturation}, {"overload", (*bench).overload}, {"memory", (*bench).memory},
		{"capacity", (*bench).capacity}, {"soak", (*bench).soak},
	}
}

// Names lists the figures in the order in which they are measured.
func Names() (names []string) {
	for _, f := range figures() {
		names = append(names, f.name)
	}
	return names
}

// Run measures the figures, and goes on past one that fails.
func Run(ctx context.Context, opts Options) error {
	for _, name := range opts.Figures {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("no figure is called %q; choose from %s", name, strings.Join(Names(), ", "))
		}
	}
	if !(opts.Scale > 0 && opts.Scale <= 1) {
		return errors.New("--scale must be above 0 and at most 1")
	}
	b := &bench{Options: opts}
	var errs []error
	for _, f := range figures() {
		if ctx.Err() != nil || len(opts.Figures) > 0 && !slices.Contains(opts.Figures, f.name) {
			continue
		}
		began := time.Now()
		fmt.Fprintln(b.Out, f.name)
		if err := f.measure(b, ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.name, err))
			b.note("failed: %v", err)
		}
		b.note("%s took %s", f.name, time.Since(began).Round(time.Second))
	}
	if len(errs) == 0 && b.missed {
		return ErrMissed
	}
	return errors.Join(errs...)
}

// judge prints a figure beside its target.
func (b *bench) judge(met bool, target, format string, args ...any) {
	verdict := "met"
	if b.Scale < 1 {
		verdict = "not judged in a shortened run"
	} else if !met {
		verdict, b.missed = "MISSED", true
	}
	b.show("%s; target %s: %s", fmt.Sprintf(format, args...), target, verdict)
}

func (b *bench) show(format string, args ...any) { fmt.Fprintf(b.Out, "  "+format+"\n", args...) }
func (b *bench) note(format string, args ...any) {
	fmt.Fprintf(b.Progress, "    "+format+"\n", args...)
}

func (b *bench) count(n int) int { return max(int(float64(n)*b.Scale), 1) }

func (b *bench) span(d time.Duration) time.Duration { return time.Duration(float64(d) * b.Scale) }

func (b *bench) rig(opts rig.Options) (*rig.Rig, error) {
	opts.Binary = b.Binary
	return rig.Start(opts)
}
