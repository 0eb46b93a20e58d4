package bench

import (
	"context"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/loadtest"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func (b *bench) burst(ctx context.Context) error {
	lost, err := b.bursts(ctx, 500, b.count(10), rig.DefaultConfig)
	if err != nil {
		return err
	}
	b.judge(lost[0].sum() == 0, "0", "lost in bursts of 500: %.0f in all; each %s", lost[0].sum(), lost[0].spread(0, ""))
	return nil
}

// saturation asks whether waiting inside Check costs requests once the CPU has run out.
func (b *bench) saturation(ctx context.Context) error {
	const size = 1000
	rounds := b.count(30)
	lost, err := b.bursts(ctx, size, rounds, rig.DefaultConfig, rig.DefaultConfig+"check: {wait: 0s}\n")
	if err != nil {
		return err
	}
	b.show("lost in bursts of 1000 at check.wait: 0s: %.0f in all; each %s", lost[1].sum(), lost[1].spread(0, ""))
	b.judge(lost[0].sum() <= lost[1].sum()+0.005*float64(size*rounds), "at most that plus 0.5% of the requests",
		"lost at the default wait: %.0f in all; each %s", lost[0].sum(), lost[0].spread(0, ""))
	return nil
}

// bursts takes one replica of each configuration in turn, and returns what each burst lost. A burst
// has one cold token, and opens a connection for each request.
func (b *bench) bursts(ctx context.Context, size, rounds int, configs ...string) ([]samples, error) {
	var stages []*loadtest.Stage
	for _, config := range configs {
		r, err := b.rig(rig.Options{Config: config, Redis: true})
		if err != nil {
			return nil, err
		}
		defer r.Close()
		stages = append(stages, loadtest.NewStage(r, nil))
	}

	lost := make([]samples, len(stages))
	for round := range rounds {
		for turn := range stages {
			i := (round + turn) % len(stages)
			report, err := stages[i].Run(ctx, loadtest.Load{Rate: size, Duration: time.Second, Burst: size, Cold: new(1.0)})
			if err != nil {
				return nil, err
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			lost[i] = append(lost[i], float64(report.Requests-report.Delivered))
			if !report.Passed {
				b.note("configuration %d, burst %d: dropped %v, denied %v", i+1, round+1, report.DroppedBy, report.DeniedBy)
			}
		}
	}
	return lost, nil
}
