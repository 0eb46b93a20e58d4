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
