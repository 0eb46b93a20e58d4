package login

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// Some providers give a claim only at their userinfo endpoint. That is asked when a route names a claim
// which the session's tokens lack: at login, after each refresh, and when a route starts to name one.

const (
	// briefUserInfoTimeout keeps a slow endpoint from holding up a login or a refresh. A later try has longer.
	briefUserInfoTimeout = time.Second
	// While one session's calls fail, the pause between them doubles from the first of these to the second.
	firstUserInfoRetry = 2 * time.Second
	maxUserInfoRetry   = 30 * time.Second
)

// userInfoSource is the part of [exchange.Client] that looking for claims uses.
type userInfoSource interface {
	UserInfo(ctx context.Context, accessToken string) ([]byte, error)
}

// lacking returns those of names that have no value in either token, or in userInfo.
func (s session) lacking(names []string, userInfo []byte) []string {
	if len(names) == 0 {
		return nil
	}
	sources := claims.Sources{claims.Of(s.IDToken), claims.Of(s.AccessToken), claims.Parse(userInfo)}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(sources.Values(name)) > 0 })
}

// hasSought reports whether each of names is in a token, or has been asked for.
func (s session) hasSought(names []string) bool {
	unsought := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(s.Sought, name) })
	return len(s.lacking(unsought, nil)) == 0
}

func (s session) userInfoIsDue() bool {
	f := s.UserInfoFailure
	return f != nil && time.Since(f.Since) >= backoff.Doubling(f.Repeats, firstUserInfoRetry, maxUserInfoRetry)
}

// whyUnknown returns the failure that hides a required claim, or nil. A header can go unset meanwhile,
// but to refuse the person for that claim would be false.
func (s session) whyUnknown(required []string) error {
	if s.UserInfoFailure == nil || len(s.lacking(required, s.UserInfo)) == 0 {
		return nil
	}
	return s.UserInfoFailure.err()
}

// seekClaims returns the session with names sought, along with all that were before. After an error it
// has no userinfo, unless the provider is only unavailable.
func (s session) seekClaims(ctx context.Context, provider userInfoSource, names []string) (session, error) {
	s.Sought = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Sought, names))))
	before, lastFailure := s.UserInfo, s.UserInfoFailure
	s.UserInfo, s.UserInfoFailure = nil, nil
	if len(s.lacking(s.Sought, nil)) == 0 {
		return s, nil
	}
	document, err := provider.UserInfo(ctx, s.AccessToken)
	// OpenID Connect Core section 5.3.2.
	if document != nil && claims.Parse(document).Text("sub") != claims.Of(s.IDToken).Text("sub") {
		err = &exchange.Error{Class: exchange.Unusable, Reason: "userinfo: the reply is about another person; check userinfoEndpoint"}
	}
	if err == nil {
		s.UserInfo = document
		return s, nil
	}

	e := exchange.AsError(err)
	if e.Class == exchange.Unavailable {
		s.UserInfo = before
	}
	// Some providers refuse every token that is meant for an API. The tokens are then all that there is to know.
	if e.Status != http.StatusUnauthorized && e.Status != http.StatusForbidden {
		s.UserInfoFailure = &failure{Class: e.Class, Reason: e.Error(), Since: time.Now()}
		if lastFailure != nil {
			s.UserInfoFailure.Repeats = lastFailure.Repeats + 1
		}
	}
	return s, err
}

// claimSeeker brings a stored session's userinfo up to date, under the lease of its refresh.
type claimSeeker struct {
	*refresher
	source          userInfoSource
	names, required []string
}

// mustWait reports whether a request needs userinfo to be asked before it is decided.
func (c claimSeeker) mustWait(s session) bool {
	return !s.hasSought(c.names) || s.userInfoIsDue() && s.whyUnknown(c.required) != nil
}

// refreshAndSeek stores new tokens before it asks for anything else, as they may be the only copy.
func (c claimSeeker) refreshAndSeek(ctx context.Context, record cache.Record) (cache.Record, error) {
	defer clear(record.Value)
	before, _ := peekSession(record) // refresh reports one that cannot be read
	record, err := c.refresh(ctx, record)
	defer clear(record.Value) // the cache passes on only the sealed form
	if err != nil {
		return record, err
	}
	current, err := peekSession(record)
	if err != nil || current.Spent || !current.usable(0) {
		return record, nil // the caller reads the record, and finds what is wrong with it
	}

	renewed := current.AccessToken != before.AccessToken
	fullTry := c.mustWait(current) || current.userInfoIsDue() && !renewed
	briefTry := !fullTry && renewed && len(current.Sought) > 0
	if !fullTry && !briefTry {
		return record, nil
	}
	seekCtx := ctx
	if briefTry {
		var cancel context.CancelFunc
		seekCtx, cancel = context.WithTimeout(ctx, briefUserInfoTimeout)
		defer cancel()
	}
	next, err := current.seekClaims(seekCtx, c.source, c.names)
	if err != nil {
		c.log.WarnContext(ctx, "userinfo failed", "request_id", c.requestID, "provider", c.provider.Name(), "cause", err.Error())
	}
	if briefTry && next.UserInfoFailure != nil && current.UserInfoFailure != nil {
		next.UserInfoFailure = current.UserInfoFailure // a brief try must not put off the longer one
	}
	if slices.Equal(next.Sought, current.Sought) && slices.Equal(next.UserInfo, current.UserInfo) && next.UserInfoFailure == current.UserInfoFailure {
		return record, nil
	}
	return c.store(ctx, record, next.record(c.records, c.key, record.Expires))
}
