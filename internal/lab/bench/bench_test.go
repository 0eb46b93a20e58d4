package bench

import (
	"io"
	"strings"
	"testing"
)

func TestSpreadGivesTheMedianAndTheWholeRange(t *testing.T) {
	for want, s := range map[string]samples{"2.0 ms (1.0 to 90.0, n=3)": {90, 1, 2}, "2.5 ms (1.0 to 90.0, n=4)": {3, 90, 1, 2}} {
		if got := s.spread(1, " ms"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheSearchFindsTheHighestRateToAQuarterOfAStep(t *testing.T) {
	for limit, want := range map[int]int{100: 0, 300: 250, 3000: 3000, 3600: 3500, 3999: 3875, 1 << 30: rateCeiling} {
		got, err := highestRate(func(rate int) (bool, error) { return rate <= limit, nil })
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("with a limit of %d: got %d (error: %v), want %d", limit, got, err, want)
		}
	}
}

func TestOnlyAFullRunCanMissATarget(t *testing.T) {
	for scale, want := range map[float64]bool{1: true, 0.5: false} {
		var out strings.Builder
		b := bench{Options: Options{Scale: scale, Out: &out}}
		b.judge(false, "0", "lost: %d", 3)
		if b.missed != want || strings.Contains(out.String(), "MISSED") != want {
			t.Errorf("at scale %v: missed %t, and printed %q", scale, b.missed, &out)
		}
	}
}

func TestAnUnknownFigureIsRefusedWithTheChoices(t *testing.T) {
	err := Run(t.Context(), Options{Figures: []string{"speed"}, Scale: 1, Out: io.Discard, Progress: io.Discard})
	if err == nil || !strings.Contains(err.Error(), "cpu, validate") {
		t.Errorf("got %v", err)
	}
}
