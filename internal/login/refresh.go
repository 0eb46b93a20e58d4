package login

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

const (
	// retryAfter spaces the refreshes of one session while its provider refuses them.
	retryAfter = time.Second
	// storeRetryLimit is how long a write is retried while the store is down. It is long because the
	// write may hold the only copy of the new tokens.
	storeRetryLimit = time.Minute
	// ownerGrace is how long to wait for the result of a replica that lost its lease in mid-refresh. It
	// may be alive, and only have been cut off from the store.
	ownerGrace = time.Second
	storePoll  = 50 * time.Millisecond
)

// recordStore is the part of [cache.Cache] that a refresh and a logout use.
type recordStore interface {
	NewRecord(key cache.Key, value []byte, expires time.Time) cache.Record
	Read(ctx context.Context, key cache.Key, idle time.Duration) cache.Flight[cache.Record]
	Swap(ctx context.Context, key cache.Key, old, next cache.Record, idle time.Duration) error
}

// tokenIssuer is the part of [exchange.Client] that a refresh and a logout use.
type tokenIssuer interface {
	Name() string
	Grant(ctx context.Context, form url.Values) (exchange.Token, error)
	Revoke(ctx context.Context, refreshToken string) error
}

// refresher renews one session. Its caller holds the session's lease, but a lease can lapse, so what
// keeps a refresh token from being sent twice is the Spent mark, which only one replica can swap in.
type refresher struct {
	records     recordStore
	provider    tokenIssuer
	log         *slog.Logger
	key         cache.Key
	idleTimeout time.Duration
	requestID   string
	// rejected is an access token that an exchange has refused, if there is one.
	rejected string
}

// refresh returns the record that is stored afterwards. If the session is over, that is the zero
// Record, or the error is cache.ErrNotFound.
func (r *refresher) refresh(ctx context.Context, record cache.Record) (cache.Record, error) {
	current, err := peekSession(record)
	switch {
	case err != nil:
		return cache.Record{}, err
	case current.Spent:
		return r.awaitOtherRefresh(ctx, record, current)
	case r.canSkip(current) && record.OldKey:
		return r.store(ctx, record, current.record(r.records, r.key, record.Expires))
	case r.canSkip(current):
		return record, nil
	case current.RefreshToken == "":
		return r.end(ctx, record, "the access token is no longer good, and there is no refresh token")
	}

	marked := current
	marked.Spent = true
	spent := marked.record(r.records, r.key, record.Expires)
	if err := r.records.Swap(ctx, r.key, record, spent, r.idleTimeout); errors.Is(err, cache.ErrConflict) {
		return r.reread(ctx)
	} else if err != nil {
		// The mark may have been stored all the same, but the token was not sent: remove the mark.
		_, _ = r.finish(ctx, spent, record, current.RefreshToken)
		return cache.Record{}, err
	}

	started := time.Now()
	token, err := r.provider.Grant(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {current.RefreshToken}})
	r.logRefresh(ctx, started, err)
	if err != nil {
		return r.refused(ctx, spent, current, exchange.AsError(err))
	}

	// A new ID token came straight from the provider, so only its subject needs checking (OpenID
	// Connect Core sections 3.1.3.7 and 12.2).
	next := current.withTokens(token)
	if claims.Of(next.IDToken).Text("sub") != claims.Of(current.IDToken).Text("sub") {
		return r.end(ctx, spent, "the refresh returned another person's ID token")
	}
	return r.finish(ctx, spent, next.record(r.records, r.key, record.Expires), next.RefreshToken)
}

// refused stores the outcome of a refresh that failed.
func (r *refresher) refused(ctx context.Context, spent cache.Record, s session, e *exchange.Error) (cache.Record, error) {
	f := &failure{Class: e.Class, Reason: e.Error(), NotSent: e.NotSent()}
	if !f.NotSent {
		f.Since = time.Now()
		if s.Failure != nil && s.Failure.Class == f.Class {
			f.Since = exchange.Sooner(s.Failure.Since, f.Since)
		}
	}
	switch {
	case e.Class == exchange.Rejected:
		return r.end(ctx, spent, "the refresh was rejected")
	case !e.Unspent:
		return r.dropRefreshToken(ctx, spent, s, "the outcome of the refresh is unknown")
	case !f.NotSent && time.Since(f.Since) >= refusalLimit(e):
		return r.dropRefreshToken(ctx, spent, s, "the provider keeps refusing the refresh")
	}
	s.Failure, s.RefreshAt = f, time.Now().Add(retryAfter)
	return r.finish(ctx, spent, s.record(r.records, r.key, spent.Expires), s.RefreshToken)
}

// refusalLimit is how long a session is kept while its refreshes get e. Whatever e says, it may be
// about this session alone, and then only a new login gets the person out.
func refusalLimit(e *exchange.Error) time.Duration {
	switch {
	case e.Class == exchange.Unavailable:
		return 10 * time.Minute
	case e.Fault == fault.ClientRefused:
		return 30 * time.Second // for a rotated secret to reach the replica
	}
	return 0
}

// finish replaces the marked record with next, which holds refreshToken. If the user has logged out
// meanwhile it revokes that token, which the logout may not have seen.
func (r *refresher) finish(ctx context.Context, spent, next cache.Record, refreshToken string) (cache.Record, error) {
	stored, err := r.store(ctx, spent, next)
	if errors.Is(err, cache.ErrNotFound) {
		revoke(ctx, r.log, r.provider, refreshToken, r.requestID)
	}
	return stored, err
}

// canSkip reports whether the access token will do, or another replica has just tried to replace it.
func (r *refresher) canSkip(s session) bool {
	if s.Failure != nil {
		return !s.due()
	}
	return !s.due() && s.usable(cache.MinLife) && !s.refusedByExchange(r.rejected)
}

// store replaces old with next, retrying while the store is down. If something else has replaced old,
// it returns that instead.
func (r *refresher) store(ctx context.Context, old, next cache.Record) (cache.Record, error) {
	for deadline := time.Now().Add(storeRetryLimit); ; time.Sleep(storePoll) {
		stored, err := next, r.records.Swap(ctx, r.key, old, next, r.idleTimeout)
		if errors.Is(err, cache.ErrConflict) {
			stored, err = r.reread(ctx)
		}
		if err == nil || errors.Is(err, cache.ErrNotFound) || time.Now().After(deadline) {
			return stored, err
		}
	}
}

// awaitOtherRefresh handles a session that another replica marked as spent and has not finished with.
// It waits briefly for that replica's result, and never sends the refresh token again.
func (r *refresher) awaitOtherRefresh(ctx context.Context, spent cache.Record, s session) (cache.Record, error) {
	for deadline := time.Now().Add(ownerGrace); time.Now().Before(deadline); time.Sleep(storePoll) {
		record, err := r.reread(ctx)
		if err != nil {
			return cache.Record{}, err
		}
		if current, err := peekSession(record); err != nil || !current.Spent {
			return record, err
		}
		clear(record.Value)
	}
	return r.dropRefreshToken(ctx, spent, s, "a replica died during the refresh, so its outcome is unknown")
}

// dropRefreshToken forgets a refresh token that may have been used. The session lasts for as long as
// its access token still works.
func (r *refresher) dropRefreshToken(ctx context.Context, spent cache.Record, s session, reason string) (cache.Record, error) {
	if !s.usable(cache.MinLife) || s.refusedByExchange(r.rejected) {
		return r.end(ctx, spent, reason)
	}
	r.log.InfoContext(ctx, "session will end with its access token", "request_id", r.requestID, "cause", reason)
	s.DroppedToken, s.RefreshToken, s.Spent, s.Failure = s.RefreshToken, "", false, nil
	return r.store(ctx, spent, s.record(r.records, r.key, spent.Expires))
}

func (r *refresher) end(ctx context.Context, record cache.Record, reason string) (cache.Record, error) {
	r.log.InfoContext(ctx, "session ended", "request_id", r.requestID, "cause", reason)
	return r.store(ctx, record, cache.Record{})
}

func (r *refresher) reread(ctx context.Context) (cache.Record, error) {
	record, _, err := r.records.Read(ctx, r.key, r.idleTimeout).Wait(ctx)
	return record, err
}

func (r *refresher) logRefresh(ctx context.Context, started time.Time, err error) {
	log := r.log.With("request_id", r.requestID, "provider", r.provider.Name(), "duration_ms", time.Since(started).Milliseconds())
	if err == nil {
		log.InfoContext(ctx, "refresh", "class", "ok")
		return
	}
	log.Log(ctx, slog.LevelWarn, "refresh", "class", exchange.AsError(err).Class, "cause", err.Error())
}
