package timing

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLateChecksAreARushForAllAndBlindOnesOnlyForTheirProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Rush
		for range blindCount {
			r.Observe("down", false, true)
		}
		if !r.Active("down") || r.Active("healthy") {
			t.Errorf("after blind Checks: %t for their provider, and %t for another", r.Active("down"), r.Active("healthy"))
		}
		for range lateCount {
			r.Observe("down", true, false)
		}
		if !r.Active("healthy") {
			t.Error("late Checks are no rush for another provider")
		}
		if time.Sleep(RushTime); r.Active("down") || r.Active("healthy") {
			t.Error("the rush has not ended")
		}
	})
}
