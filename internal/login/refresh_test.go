package login

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/authzbridge/authzbridge/cache"
)

// simulate plays a session's life for each seed, in a fake clock. Throughout, the fake provider fails
// the test if it is sent a refresh token that it may have used.
func simulate(t *testing.T, seeds uint64, allowed faults, check func(*world)) {
	for seed := range seeds {
		passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, seed, allowed)
				for range 5 {
					w.playRound()
				}
				check(w)
			})
		})
		if !passed {
			return
		}
	}
}

func TestNoRefreshTokenIsSentTwiceAndNoSessionGetsStuck(t *testing.T) {
	everything := faults{refusals: true, storeErrors: true, longOutages: true, rejections: true, lostReplies: true, deaths: true, lapsedLeases: true, logouts: true}
	simulate(t, 300, everything, func(w *world) {
		if _, stored := w.session(); stored && w.loggedOut {
			w.t.Error("the session came back after its logout")
		}
		// Once the faults stop, one refresh leaves a session that works or none, now and at its next expiry.
		for _, pause := range []time.Duration{retryAfter, tokenLife} {
			time.Sleep(pause)
			w.newReplica(faults{}).refresh()
			if s, stored := w.session(); stored && (s.Spent || !s.usable(cache.MinLife)) {
				w.t.Errorf("the session is stuck: %+v", s)
			}
		}
	})
}

func TestASessionOutlivesRefusalsAndBriefStoreErrors(t *testing.T) {
	simulate(t, 100, faults{refusals: true, storeErrors: true}, func(w *world) {
		time.Sleep(tokenLife)
		w.newReplica(faults{}).refresh()
		if s, stored := w.session(); !stored || !s.usable(cache.MinLife) || s.RefreshToken != w.refreshToken {
			w.t.Errorf("want a working session with %s, got %+v", w.refreshToken, s)
		}
	})
}

func TestALogoutRevokesTheRefreshTokenEvenDuringARefresh(t *testing.T) {
	simulate(t, 300, faults{refusals: true, storeErrors: true, failures: true, logouts: true}, func(w *world) {
		if w.loggedOut && w.refreshToken != "" {
			w.t.Errorf("%s is still good at the provider", w.refreshToken)
		}
	})
}
