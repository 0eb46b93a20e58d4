package authz

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/authzbridge/authzbridge/cache"
)

func TestAKeyIsPostponedOnceAndOnlyWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p postponed
		fetched := make(chan int, 2*maxPostponed)
		add := func(i int) bool { return p.add(cache.NewScope().Key(fmt.Sprint(i)), func() { fetched <- i }) }
		for i := range maxPostponed + 1 {
			if first, again := add(i), add(i); first != (i < maxPostponed) || again {
				t.Fatalf("key %d was postponed: %t, and again: %t", i, first, again)
			}
		}
		time.Sleep(postponeTime)
		if synctest.Wait(); len(fetched) != maxPostponed || !add(0) {
			t.Errorf("%d were fetched, or their room was not given back", len(fetched))
		}
		time.Sleep(postponeTime)
	})
}
