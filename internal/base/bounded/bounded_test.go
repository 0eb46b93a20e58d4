package bounded

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAnItemEndsOnTimeAndItsRoomIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New[int](1<<20, func(int) { t.Error("an item was dropped for lack of room") })
		for i := range 3 * sweepSize {
			m.Put(i, i, 10, time.Minute)
		}
		time.Sleep(time.Minute - time.Nanosecond)
		if got, _ := m.Get(7); got != 7 {
			t.Errorf("got %d before its time", got)
		}
		time.Sleep(time.Nanosecond)
		if _, found := m.Get(7); found {
			t.Error("it outlived its time")
		}
		if time.Sleep(2 * sweepInterval); m.Bytes() != 0 {
			t.Errorf("%d bytes are still held", m.Bytes())
		}
	})
}

func TestAFloodStaysWithinTheLimitAndSparesWhatIsInUseOrNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const room, steady, flood = 10_000, 100, 50_000
		dropped := 0
		m := New[int](room, func(int) { dropped++ })
		for i := range steady {
			m.Put(-1-i, 0, 1, time.Hour)
		}
		for i := range steady * maxUses {
			time.Sleep(newFor / steady)
			m.Get(-1 - i%steady)
		}
		// The flood fills the map in 100 s, and each steady item is used every 200 s.
		for i := range flood {
			time.Sleep(10 * time.Millisecond)
			m.Put(i, 0, 1, time.Hour)
			wanted := max(i-100, 0)
			if i%200 == 0 {
				wanted = -1 - i/200%steady
			}
			if _, isKept := m.Get(wanted); !isKept || m.Bytes() > room {
				t.Fatalf("after %d items, item %d is kept: %t, with %d bytes", i, wanted, isKept, m.Bytes())
			}
		}
		if dropped != steady+flood-room {
			t.Errorf("%d drops were reported", dropped)
		}
	})
}

func TestANewItemLastsEvenWhenHalfTheMapIsNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const room, lag = 4000, 1500
		m := New[int, int](room, nil)
		for i := range 5 * room {
			time.Sleep(time.Millisecond)
			m.Put(i, 0, 1, time.Hour)
			if _, found := m.Get(i - lag); !found && i >= lag {
				t.Fatalf("item %d did not last 1.5 s", i-lag)
			}
		}
	})
}
