package login

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

const (
	sessionVersion = 1
	// newTokenAge is how long an access token counts as just issued.
	newTokenAge = 3 * time.Second
)

// session is the stored form of a login, as JSON in a sealed record.
type session struct {
	Version      int    `json:"v"`
	AccessToken  string `json:"accessToken"`
	RefreshToken string `json:"refreshToken,omitempty"`
	IDToken      string `json:"idToken"`

	// LoggedIn is when the login's code was sent, and SID is the provider's session, which a refreshed ID
	// token may not repeat. A session that an older release stored has neither.
	LoggedIn time.Time `json:"loggedIn,omitzero"`
	SID      string    `json:"sid,omitempty"`

	Issued    time.Time `json:"issued"`
	UseUntil  time.Time `json:"useUntil"`
	RefreshAt time.Time `json:"refreshAt"`

	// Spent is stored before the refresh token is sent, and cleared with the result. A replica that
	// gets the lease and finds it set cannot know whether the provider has used the token.
	Spent bool `json:"spent,omitempty"`
	// DroppedToken is a refresh token that may have been used. It is kept only for a logout to revoke.
	DroppedToken string `json:"droppedToken,omitempty"`
	// Failure is why the last refresh was refused. No replica tries again before RefreshAt.
	Failure *failure `json:"failure,omitempty"`

	// Sought names the claims that have been looked for, in the tokens and if need be in UserInfo.
	Sought   []string        `json:"sought,omitempty"`
	UserInfo json.RawMessage `json:"userInfo,omitempty"`
	// UserInfoFailure is why the last call for UserInfo failed. Its Since is the time of that call.
	UserInfoFailure *failure `json:"userInfoFailure,omitempty"`

	origin   cache.Origin
	revision cache.Revision
}

type failure struct {
	Class  exchange.Class `json:"class"`
	Reason string         `json:"reason"`
	// NotSent says that the refresh token never left, so a waiting request may try again.
	NotSent bool `json:"notSent,omitempty"`
	// Since is when the provider began to answer refreshes with refusals.
	Since time.Time `json:"since,omitzero"`
	// Repeats counts the calls for userinfo that failed in a row before this one.
	Repeats int `json:"repeats,omitempty"`
}

func (f *failure) err() error {
	return &exchange.Error{Class: f.Class, Reason: f.Reason, Unspent: f.NotSent}
}

// sessionKey binds a session to its host and login, so its cookie opens nothing anywhere else.
func sessionKey(v authz.Visit, l *authz.Login, credential string) cache.Key {
	return l.Scope().Key("session " + v.HostName() + " " + credential)
}

// withTokens returns the session once token has been issued for it.
func (s session) withTokens(token exchange.Token) session {
	next := session{
		Version: sessionVersion, AccessToken: token.AccessToken, RefreshToken: s.RefreshToken, IDToken: s.IDToken,
		Sought: s.Sought, UserInfo: s.UserInfo, UserInfoFailure: s.UserInfoFailure,
		LoggedIn: s.LoggedIn, SID: cmp.Or(s.SID, claims.Of(s.IDToken).Text("sid")),
	}
	if token.RefreshToken != "" {
		next.RefreshToken = token.RefreshToken
	}
	if token.IDToken != "" {
		next.IDToken = token.IDToken
	}
	next.Issued = time.Now()
	next.UseUntil, next.RefreshAt = token.Schedule(next.Issued, time.Time{})
	return next
}

// findOrigin takes the time at which the session's cookie was set, for one that has no LoggedIn.
func (s session) findOrigin(cookieSet time.Time) cache.Origin {
	id := claims.Of(s.IDToken)
	owner := cache.Owner{Issuer: id.Text("iss"), Subject: id.Text("sub"), Session: cmp.Or(s.SID, id.Text("sid"))}
	return cache.NewOrigin(cmp.Or(s.LoggedIn, cookieSet), owner)
}

func (s session) usable(minLife time.Duration) bool { return time.Until(s.UseUntil) > minLife }

// refusedByExchange reports whether the access token is the one that an exchange has
// rejected, so that a refresh may help. If it was only just issued, another would be rejected too.
func (s session) refusedByExchange(rejected string) bool {
	return s.AccessToken == rejected && time.Since(s.Issued) > newTokenAge
}

// due reports whether it is time to refresh.
func (s session) due() bool { return s.RefreshToken != "" && !time.Now().Before(s.RefreshAt) }

// whyUnusable explains an access token that is too old even after a refresh was tried.
func (s session) whyUnusable() error {
	if s.Failure != nil {
		return s.Failure.err()
	}
	if s.RefreshToken == "" {
		return cache.ErrNotFound
	}
	return &exchange.Error{Class: exchange.Unusable, Reason: "the access token lives for about a second or less; lengthen it at the provider"}
}

func (s session) record(c recordStore, key cache.Key, expires time.Time) cache.Record {
	value, _ := json.Marshal(s) // plain fields cannot fail
	return c.NewRecord(key, value, expires)
}

// decodeSession is peekSession, and wipes the record's plain value.
func decodeSession(record cache.Record) (session, error) {
	defer clear(record.Value)
	return peekSession(record)
}

// peekSession gives cache.ErrNotFound for a value that it cannot read.
func peekSession(record cache.Record) (session, error) {
	var s session
	if json.Unmarshal(record.Value, &s) != nil || s.Version != sessionVersion {
		return session{}, cache.ErrNotFound
	}
	return s, nil
}
