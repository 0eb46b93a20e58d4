package timing

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAGatewayWhoseEveryCheckLooksOldIsReportedAndOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clocks Clocks
		reports := map[string]int{}
		for i := range 700 {
			for gateway, age := range map[string]time.Duration{
				"behind": 100 * time.Millisecond, "right": time.Millisecond, "busy": time.Duration(i%10) * 100 * time.Millisecond,
			} {
				if name, behind := clocks.Observe(age, func() string { return gateway }); behind > 0 {
					reports[name]++
				}
			}
			time.Sleep(100 * time.Millisecond)
		}
		if len(reports) != 1 || reports["behind"] != 2 || clocks.Behind() != 100*time.Millisecond {
			t.Errorf("in 70 s: %v, behind by %s", reports, clocks.Behind())
		}
		if time.Sleep(2 * reportEvery); clocks.Behind() != 0 {
			t.Error("the finding never lapses")
		}
	})
}
