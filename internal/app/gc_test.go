package app

import "testing"

func TestGarbageGetsTheRoomThatTheCacheHasNotFilled(t *testing.T) {
	for _, c := range []struct {
		liveMiB, cacheMiB uint64
		want              int
	}{{0, 64, 1000}, {4, 64, 800}, {10, 64, 400}, {32, 64, 200}, {64, 64, 50}, {32, 16, 100}, {96, 256, 200}, {1024, 1024, 40}} {
		if got := gcPercent(c.liveMiB<<20, c.cacheMiB<<20); got != c.want {
			t.Errorf("with %d MiB live and a cache of %d MiB: got %d%%, want %d%%", c.liveMiB, c.cacheMiB, got, c.want)
		}
	}
}
