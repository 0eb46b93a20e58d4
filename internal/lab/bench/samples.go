package bench

import (
	"fmt"
	"slices"
)

// samples are repeats of one measurement. There is at least one.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) sum() (sum float64) {
	for _, v := range s {
		sum += v
	}
	return sum
}

// spread gives the median and the whole range.
func (s samples) spread(decimals int, unit string) string {
	return fmt.Sprintf("%.*f%s (%.*f to %.*f, n=%d)", decimals, s.median(), unit, decimals, slices.Min(s), decimals, slices.Max(s), len(s))
}
