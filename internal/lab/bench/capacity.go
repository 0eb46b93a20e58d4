package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/loadtest"
	"github.com/authzbridge/authzbridge/internal/lab/loadtest/chart"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const (
	rateStep, rateCeiling = 500, 64_000
	stepDuration          = 5 * time.Second
	// stepSlack is how long after a step's end its last answer may come. A cold request takes a third of it.
	stepSlack = time.Second
)

// capacity finds the highest rate that the rig sustains. Each step has a new rig, so that none
// inherits the backlog of another.
func (b *bench) capacity(ctx context.Context) (err error) {
	var steps []loadtest.Step
	b.highest, err = highestRate(func(rate int) (bool, error) {
		r, stage, err := b.cluster(nil)
		if err != nil {
			return false, err
		}
		defer r.Close()
		report, err := stage.Run(ctx, steadyLoad(rate, b.span(stepDuration)))
		if err != nil {
			return false, err
		}
		b.note("%d a second: %.1f s, warm p50 %.1f ms, p99 %.1f ms, dropped %v, denied %v",
			rate, report.Seconds, report.Warm.P50, report.Warm.P99, report.DroppedBy, report.DeniedBy)
		steps = append(steps, loadtest.Step{At: float64(rate), Cold: report.Cold, Warm: report.Warm, Failed: report.Requests - report.Delivered})
		return report.Passed && report.Seconds <= (b.span(stepDuration)+stepSlack).Seconds(), ctx.Err()
	})
	if err != nil {
		return err
	}
	b.show("highest rate sustained: %d a second", b.highest)
	if b.Chart == "" {
		return nil
	}

	slices.SortFunc(steps, func(a, b loadtest.Step) int { return cmp.Compare(a.At, b.At) })
	c := loadtest.LatencyChart(steps)
	c.Title, c.XLabel = "Latency through Envoy, with 5% of requests on a cold token", "requests a second"
	c.Marks = []chart.Mark{{X: float64(b.highest), Label: "highest sustained"}}
	return os.WriteFile(b.Chart, []byte(c.SVG()), 0o644)
}

// highestRate climbs until a rate is not sustained, and then narrows the gap to a quarter of a step.
func highestRate(sustains func(rate int) (bool, error)) (int, error) {
	good := 0
	for step, climbing := rateStep, true; step >= rateStep/4 && good < rateCeiling; {
		ok, err := sustains(good + step)
		if err != nil {
			return 0, err
		}
		if ok {
			good += step
		}
		if climbing = climbing && ok; !climbing {
			step /= 2
		}
	}
	if good == 0 {
		return 0, errors.New("no rate was sustained")
	}
	return good, nil
}

// cluster starts three replicas and Redis. Tokens live for a minute, so that the caches stop growing.
func (b *bench) cluster(progress io.Writer) (*rig.Rig, *loadtest.Stage, error) {
	r, err := b.rig(rig.Options{Replicas: 3, Redis: true, Provider: idp.Options{Lifetime: time.Minute}})
	if err != nil {
		return nil, nil, err
	}
	stage := loadtest.NewStage(r, progress)
	if err := stage.Warm(); err != nil {
		r.Close()
		return nil, nil, err
	}
	return r, stage, nil
}

func steadyLoad(rate int, duration time.Duration) loadtest.Load {
	return loadtest.Load{Rate: rate, Duration: duration, Cold: new(0.05)}
}
