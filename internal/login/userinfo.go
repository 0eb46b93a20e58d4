package login

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// Some providers give a claim only at their userinfo endpoint. That is asked when a route names a claim
// which the session's tokens lack: at login, after each refresh, and when a route starts to name one.

// userInfoSource is the part of [exchange.Client] that looking for claims uses.
type userInfoSource interface {
	UserInfo(ctx context.Context, accessToken string) ([]byte, error)
}

// notInTokens returns those of names that neither token has.
func (s session) notInTokens(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	tokens := claims.Sources{claims.Of(s.IDToken), claims.Of(s.AccessToken)}
	return slices.DeleteFunc(slices.Clone(names), tokens.Has)
}

// unsought returns those of names that neither token has, and that have not been looked for elsewhere.
func (s session) unsought(names []string) []string {
	return s.notInTokens(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(s.Sought, name) }))
}

// seekClaims returns the session with names sought, along with all that were before. After an error it
// has no userinfo, unless the provider is only unavailable.
func (s session) seekClaims(ctx context.Context, provider userInfoSource, names []string) (session, error) {
	s.Sought = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Sought, names))))
	if len(s.notInTokens(s.Sought)) == 0 {
		s.UserInfo = nil
		return s, nil
	}
	document, err := provider.UserInfo(ctx, s.AccessToken)
	// OpenID Connect Core section 5.3.2.
	if document != nil && claims.Parse(document).Text("sub") != claims.Of(s.IDToken).Text("sub") {
		document, err = nil, &exchange.Error{Class: exchange.Unusable, Reason: "userinfo: the reply is about another person; check userinfoEndpoint"}
	}
	if !isUnavailable(err) {
		s.UserInfo = json.RawMessage(document)
	}
	return s, err
}

func isUnavailable(err error) bool {
	return err != nil && exchange.AsError(err).Class == exchange.Unavailable
}

// claimSeeker brings a stored session's userinfo up to date, under the lease of its refresh.
type claimSeeker struct {
	*refresher
	source          userInfoSource
	names, required []string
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
	renewed := current.AccessToken != before.AccessToken && len(current.Sought) > 0
	if err != nil || current.Spent || !current.usable(0) || !renewed && len(current.unsought(c.names)) == 0 {
		return record, nil //nolint:nilerr // the caller reads the record, and finds what is wrong with it
	}

	next, err := current.seekClaims(ctx, c.source, c.names)
	if err != nil {
		c.log.WarnContext(ctx, "userinfo failed", "request_id", c.requestID, "provider", c.provider.Name(), "cause", err.Error())
	}
	// A header can go unset until the next refresh, but a refusal for a claim that nobody could ask for would be false.
	if isUnavailable(err) && len(current.unsought(c.required)) > 0 {
		return record, err
	}
	if slices.Equal(next.Sought, current.Sought) && slices.Equal(next.UserInfo, current.UserInfo) {
		return record, nil
	}
	return c.store(ctx, record, next.record(c.records, c.key, record.Expires))
}
