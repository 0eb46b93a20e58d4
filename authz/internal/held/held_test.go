package held

import (
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Each request is written as its provider, its caller and its number. A capital caller is known to be good.
func TestPastTheCapWhoeverHoldsTheMostMakesRoom(t *testing.T) {
	for _, c := range []struct {
		name, requests string
		age            time.Duration
		want           string
	}{
		{"the newest of one caller", "pa1 pa2 pa3 pa4", time.Minute, "pa4"},
		{"the provider with the most", "pa1 pb2 pc3 qd4", time.Minute, "pc3"},
		{"the caller with the most", "pa1 pa2 pb3 pc4", time.Minute, "pa2"},
		{"a stranger before the known", "pA1 pA2 pb3 pA4", time.Minute, "pb3"},
		{"nobody in a burst", "pa1 pa2 pa3 pa4", 0, ""},
	} {
		var pool Pool
		var displaced []string
		var releases []func()
		for i, name := range strings.Fields(c.requests) {
			releases = append(releases, pool.Hold(Request{
				Provider: name[:1], Address: netip.AddrFrom4([4]byte{192, 0, 2, name[1]}), Known: name[1] < 'a',
				Since: time.Now().Add(time.Duration(i)*time.Hour - c.age), Displace: func() { displaced = append(displaced, name) },
			}, 3))
		}
		if strings.Join(displaced, " ") != c.want {
			t.Errorf("%s: %q was displaced", c.name, displaced)
		}
		for _, release := range releases {
			release()
			release()
		}
		if pool.Count("p") != 0 || len(pool.places)+len(pool.providers)+len(pool.callers) != 0 {
			t.Errorf("%s: something is still counted", c.name)
		}
	}
}

func TestABurstIsKeptWhileItDrainsAndCappedOnceItStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool
		var displaced atomic.Int64
		var releases []func()
		for range 10 {
			releases = append(releases, pool.Hold(Request{Provider: "p", Since: time.Now(), Displace: func() { displaced.Add(1) }}, 3))
		}
		for _, release := range releases[:4] {
			time.Sleep(burstTime * 3 / 4)
			release()
		}
		if displaced.Load() != 0 {
			t.Errorf("%d were displaced from a burst that was being served", displaced.Load())
		}

		time.Sleep(burstTime)
		if synctest.Wait(); displaced.Load() != 3 || pool.Count("p") != 3 {
			t.Errorf("%d were displaced from a stalled burst, leaving %d", displaced.Load(), pool.Count("p"))
		}
	})
}
