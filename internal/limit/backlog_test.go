package limit

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACheckHasItsWholeTimeoutUntilOthersAreBeingLost(t *testing.T) {
	const ms = time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		b := newBacklog(NewPool(1, 1, nil))
		for _, step := range []struct {
			what  string
			after time.Duration
			check arrival
			late  bool
		}{
			{"the end of a burst", 0, arrival{queued: 199 * ms}, false},
			{"a few clients left", 0, arrival{queued: 199 * ms, resets: 3}, false},
			{"past its timeout", 0, arrival{queued: 200 * ms}, true},
			{"old, in overload", 400 * ms, arrival{queued: 70 * ms}, true},
			{"fresh, in overload", 400 * ms, arrival{queued: 60 * ms}, false},
			{"the next burst", 100 * ms, arrival{queued: 199 * ms}, false},
			{"the gateway is timing out", 0, arrival{queued: 70 * ms, resets: 100}, true},
		} {
			if time.Sleep(step.after); b.isLate(step.check, 200*ms) != step.late {
				t.Errorf("%s: want late to be %t", step.what, step.late)
			}
		}
	})
}
