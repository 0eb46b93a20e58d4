package login

import (
	"context"
	"net/http"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
)

// Once a login is done, the browser's other attempts only weigh down its requests, so their cookies
// go. Some belong to tabs that are still at the provider. Those need no code any more, only their way
// back, which is kept in the store under their state.

// maxKeptTabs bounds the writes of one callback. A browser that restores its tabs can begin this many at once.
const maxKeptTabs = 64

func tabKey(v authz.Visit, l *authz.Login, state string) cache.Key {
	return l.Scope().Key("tab " + v.HostName() + " " + state)
}

// forgetOtherAttempts returns reply with the cookies deleted of l's attempts other than done.
func (s *Service) forgetOtherAttempts(ctx context.Context, reply authz.Reply, v authz.Visit, l *authz.Login, done string) authz.Reply {
	kept := 0
	for state := range attemptCookies(v) {
		switch a, ok := s.openAttempt(v, state); {
		case state == done, ok && a.Login != loginID(l), kept == maxKeptTabs:
			continue
		case ok:
			kept++
			key := tabKey(v, l, state)
			// A conflict means that another tab's callback is doing the same.
			if s.cache.Swap(ctx, key, cache.Record{}, s.cache.NewRecord(key, []byte(a.returnURL), time.Unix(a.Expires, 0)), attemptTTL) != nil {
				continue
			}
		}
		reply = forgetAttempt(reply, v, state)
	}
	return reply
}

// resumeTab answers a callback whose attempt another tab's login has ended.
func (s *Service) resumeTab(ctx context.Context, v authz.Visit, logins []*authz.Login, state string) (authz.Reply, bool) {
	for _, l := range logins {
		if s.Credential(v, l) == "" {
			continue
		}
		if record, done, err := s.cache.Read(ctx, tabKey(v, l, state), 0).Wait(ctx); done && err == nil {
			return loginDone(string(record.Value)), true
		}
	}
	return authz.Reply{}, false
}

func loginDone(returnURL string) authz.Reply {
	return authz.Reply{Status: http.StatusFound, Code: "login_done", Detail: "You are logged in."}.With("Location", returnURL)
}
