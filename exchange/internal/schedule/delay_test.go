package schedule

import (
	"fmt"
	"testing"
	"time"
)

func TestTurnsAreSpacedAfterADelayUnlessThatCouldCostARequest(t *testing.T) {
	for name, c := range map[string]struct {
		capacity, queued, want int
		timeLeft               time.Duration
	}{
		"a short queue":               {1000, 20, 3, time.Minute},
		"a queue that is half full":   {20, 20, 11 + 2, time.Minute},
		"a queue of over 3 s":         {1000, 400, 101 + 2, time.Minute},
		"requests that have only 2 s": {1000, 20, 20, 2 * time.Second},
	} {
		onBench(t, 1000, c.capacity, func(b bench) {
			b.Delay(maxDelay)
			deadline := time.Now().Add(c.timeLeft)
			for i := range c.queued {
				b.join(fmt.Sprint("a", i), func(r *Request) { r.Deadline = func() time.Time { return deadline } })
			}
			time.Sleep(maxDelay + 2*spacing)
			if got := len(b.inFlightNames()); got != c.want {
				t.Errorf("%s: %d have begun, want %d", name, got, c.want)
			}
		})
	}
}

func TestEndlessDelaysDoNotCapTheRate(t *testing.T) {
	onBench(t, 10_000, 1000, func(b bench) {
		const perSecond, seconds = 150, 4
		for i := range perSecond * seconds {
			b.Delay(maxDelay)
			b.join(fmt.Sprint("a", i))
			if time.Sleep(time.Second / perSecond); i == perSecond*seconds*4/5 && len(b.inFlightNames()) < i-perSecond/2 {
				t.Errorf("after %d requests, only %d have begun", i, len(b.inFlightNames()))
			}
		}
	})
}
