package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/authzbridge/authzbridge/cache"
)

// memory passes far more tokens through a replica than its cache can hold.
func (b *bench) memory(ctx context.Context) error {
	const batches = 20
	r, bridge, err := b.bridge(1, "")
	if err != nil {
		return err
	}
	defer r.Close()

	batch := b.count(1_000_000 / batches)
	var sizes samples
	var size, peak float64
	for n := range batches {
		if err := bridge.send(ctx, batch, func(i int) int { return n*batch + i }); err != nil {
			return err
		}
		if size, peak, err = resident(bridge.Process); err != nil {
			return err
		}
		sizes = append(sizes, size)
		b.note("%d tokens: %.0f MB", (n+1)*batch, size)
	}
	if r.Provider.Stats().Requests < batches*batch {
		return errors.New("some tokens were not exchanged")
	}
	limit := cache.DefaultMaxBytes/megabyte + 100
	b.show("resident over the second half of %d distinct tokens: %s", batches*batch, sizes[batches/2:].spread(0, " MB"))
	b.judge(peak <= limit, fmt.Sprintf("at most the cache's size plus 100 MB, %.0f MB", limit), "peak: %.0f MB", peak)
	return nil
}
