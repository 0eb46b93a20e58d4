package app

import (
	"math"
	"testing"
)

func TestConnectionsGrowWithTheMemoryLimit(t *testing.T) {
	for container, want := range map[int64]int{128: 2048, 512: 2048, 1024: 4096, 1 << 20: 32768} {
		if got := connectionsFor(container * mebibyte * 9 / 10); got != want {
			t.Errorf("%d MiB: got %d, want %d", container, got, want)
		}
	}
	if got := connectionsFor(math.MaxInt64); got != 2048 {
		t.Errorf("no limit: got %d", got)
	}
}
