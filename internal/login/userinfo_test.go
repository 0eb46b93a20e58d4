package login

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/authzbridge/authzbridge/exchange"
)

type throttledUserInfo struct{}

func (throttledUserInfo) UserInfo(context.Context, string) ([]byte, error) {
	return nil, &exchange.Error{Class: exchange.Unavailable, Status: http.StatusTooManyRequests}
}

func TestUserInfoThatKeepsFailingIsAskedLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s session
		var waits []int
		for range 6 {
			s, _ = s.seekClaims(t.Context(), throttledUserInfo{}, []string{"email"})
			seconds := 0
			for ; !s.userInfoIsDue(); seconds++ {
				time.Sleep(time.Second)
			}
			waits = append(waits, seconds)
		}
		if want := []int{2, 4, 8, 16, 30, 30}; !slices.Equal(waits, want) {
			t.Errorf("want waits of %v s, got %v", want, waits)
		}
	})
}

// slowUserInfo answers, but not within the brief try that follows a refresh.
type slowUserInfo struct{}

func (slowUserInfo) UserInfo(ctx context.Context, _ string) ([]byte, error) {
	select {
	case <-time.After(2 * briefUserInfoTimeout):
		return []byte(`{"email": "user@idm.test"}`), nil
	case <-ctx.Done():
		return throttledUserInfo{}.UserInfo(ctx, "")
	}
}

func TestFrequentRefreshesDoNotPutOffTheLongerTryAtUserInfo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, names := newWorld(t, 0, faults{}), []string{"email"}
		r := w.newReplica(faults{})
		seeker := claimSeeker{
			refresher: &refresher{records: r, provider: r, log: w.service.log, key: w.key, idleTimeout: time.Hour},
			names:     names, required: names,
		}
		for _, seeker.source = range []userInfoSource{throttledUserInfo{}, slowUserInfo{}} {
			for range 120 {
				time.Sleep(time.Second)
				record, _ := r.Recall(w.key, 0)
				_, err := seeker.refreshAndSeek(t.Context(), record)
				w.must(err)
			}
			// A refresh's brief try may have failed since, but what was learned stays.
			s, _ := w.session()
			if _, answers := seeker.source.(slowUserInfo); answers != (s.whyUnknown(names) == nil) {
				t.Errorf("with %T, the claim is unknown because of %v", seeker.source, s.whyUnknown(names))
			}
		}
	})
}
