package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const (
	// A round is long beside the 10 ms ticks in which CPU time is counted. The machine's speed wanders
	// within one, so the two servers take many short turns in it.
	cpuRounds, checksPerRound, checksPerTurn = 15, 20_000, 2_000
)

// contender is a server, and how many live tokens its Checks are spread over.
type contender struct {
	name string
	*server
	tokens int
}

// cpu holds a warm Check against a server that does nothing.
func (b *bench) cpu(ctx context.Context) error {
	r, bridge, err := b.bridge(1, "")
	if err != nil {
		return err
	}
	defer r.Close()
	stock, err := startStock(r)
	if err != nil {
		return err
	}
	return b.compare(ctx, r, contender{"bridge", bridge, 1}, contender{"stock grpc-go", stock, 1}, 0.9)
}

// scale holds a large replica against a small one. Its tokens nearly fill its cache, which leaves the
// garbage collector the least room.
func (b *bench) scale(ctx context.Context) error {
	smallRig, small, err := b.bridge(1, "")
	if err != nil {
		return err
	}
	defer smallRig.Close()
	r, large, err := b.bridge(1000, "cache: {maxSize: 128MiB}")
	if err != nil {
		return err
	}
	defer r.Close()
	tokens := b.count(100_000)
	return b.compare(ctx, r, contender{fmt.Sprintf("%d tokens and 1000 routes", tokens), large, tokens}, contender{"one of each", small, 1}, 1.2)
}

// compare alternates the two, so that a change in the machine's speed falls on both. r is the subject's rig.
func (b *bench) compare(ctx context.Context, r *rig.Rig, subject, base contender, limit float64) error {
	both := [2]contender{subject, base}
	for _, c := range both {
		if err := c.send(ctx, max(c.tokens, checksPerRound), func(i int) int { return i % c.tokens }); err != nil {
			return err
		}
	}
	exchanges := r.Provider.Stats().Requests

	var costs [2]samples
	var ratios samples
	for round := range b.count(cpuRounds) {
		cost, err := costOfRound(ctx, both)
		if err != nil {
			return err
		}
		costs[0], costs[1] = append(costs[0], cost[0]), append(costs[1], cost[1])
		ratios = append(ratios, costs[0][round]/costs[1][round])
		b.note("%.1f µs against %.1f µs", costs[0][round], costs[1][round])
	}
	if r.Provider.Stats().Requests != exchanges {
		return errors.New("some Checks were not warm")
	}
	for i, c := range both {
		b.show("CPU for a Check, %s: %s", c.name, costs[i].spread(1, " µs"))
	}
	// The totals count every garbage collection, which the median round may not have had.
	ratio := costs[0].sum() / costs[1].sum()
	b.judge(ratio <= limit, fmt.Sprintf("at most %.1fx", limit), "ratio of all rounds together: %.2fx; of each: %s", ratio, ratios.spread(2, "x"))
	return nil
}

// costOfRound returns each server's CPU time for a Check, in microseconds.
func costOfRound(ctx context.Context, both [2]contender) (cost [2]float64, err error) {
	var before [2]float64
	for i, c := range both {
		if before[i], err = cpuSeconds(c.Process); err != nil {
			return cost, err
		}
	}
	for range checksPerRound / checksPerTurn {
		for _, c := range both {
			if err := c.send(ctx, checksPerTurn, func(int) int { return rand.IntN(c.tokens) }); err != nil {
				return cost, err
			}
		}
	}
	for i, c := range both {
		after, err := cpuSeconds(c.Process)
		if err != nil {
			return cost, err
		}
		cost[i] = (after - before[i]) * 1e6 / checksPerRound
	}
	return cost, nil
}

func startStock(r *rig.Rig) (*server, error) {
	root, err := rig.Root()
	if err != nil {
		return nil, err
	}
	program := filepath.Join(r.Dir, "stock")
	build := exec.Command("go", "build", "-o", program, "./internal/lab/bench/stock")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the stock server: %w\n%s", err, output)
	}
	address, err := r.Address()
	if err != nil {
		return nil, err
	}
	process, err := r.Run(nil, program, address)
	if err != nil {
		return nil, err
	}
	return connect(r, process, address, 1)
}
