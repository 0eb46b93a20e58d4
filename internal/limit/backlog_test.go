package limit

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACheckHasItsWholeTimeoutUnlessAStandingQueueIsLosingOthers(t *testing.T) {
	const ms = time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		in, client := dialReadAhead(t)
		for _, step := range []struct {
			what    string
			emptied bool
			after   time.Duration
			check   arrival
			timeout time.Duration
			late    bool
		}{
			{"the end of a burst", true, 0, arrival{queued: 199 * ms}, 200 * ms, false},
			{"a few clients left", false, time.Second, arrival{queued: 199 * ms, resets: 3}, 200 * ms, false},
			{"a short timeout", false, 0, arrival{queued: 2 * ms}, ms, true},
			{"after a short timeout", false, 0, arrival{queued: 199 * ms}, 200 * ms, false},
			{"past its timeout", false, 0, arrival{queued: 200 * ms}, 200 * ms, true},
			{"old, in overload", false, 0, arrival{queued: 70 * ms}, 200 * ms, true},
			{"fresh, in overload", false, 0, arrival{queued: 60 * ms}, 200 * ms, false},
			{"the next pause", true, 100 * ms, arrival{queued: 100 * ms}, 200 * ms, false},
			{"lost in a burst", false, 100 * ms, arrival{queued: 200 * ms}, 200 * ms, true},
			{"the rest of that burst", false, 0, arrival{queued: 150 * ms}, 200 * ms, false},
			{"the gateway is timing out", true, 400 * ms, arrival{queued: 70 * ms, resets: 100}, 200 * ms, true},
		} {
			if step.emptied {
				go in.Read(make([]byte, 1)) //nolint:errcheck // only the waiting matters
				synctest.Wait()
				if _, err := client.Write([]byte{0}); err != nil {
					t.Fatal(err)
				}
				synctest.Wait()
			}
			if time.Sleep(step.after); in.drops(step.check, step.timeout) != step.late {
				t.Errorf("%s: want late to be %t", step.what, step.late)
			}
		}
	})
}
