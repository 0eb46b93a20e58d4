package login

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

const (
	// retryAfter spaces the refreshes of one session while its provider refuses them.
	retryAfter = time.Second
	// storePatience is how long the only copy of new tokens is held for a store that is down.
	storePatience = time.Minute
	// ownerGrace is how long an owner that lost its lease to an outage gets to store its result.
	ownerGrace = time.Second
	storePoll  = 50 * time.Millisecond
)

// refresher renews one session, under its lease.
type refresher struct {
	*Service
	login     *authz.Login
	key       cache.Key
	requestID string
	// rejected is an access token that an exchange has refused, if there is one.
	rejected string
}

// refresh returns the record that stands afterwards, or cache.ErrNotFound if the session is over.
func (r *refresher) refresh(ctx context.Context, record cache.Record) (cache.Record, error) {
	current, err := decodeSession(record)
	switch {
	case err != nil:
		return cache.Record{}, err
	case current.Spent:
		return r.afterLostOwner(ctx, record, current)
	case r.canSkip(current) && record.OldKey:
		return r.store(ctx, record, current.record(r.cache, r.key, record.Expires))
	case r.canSkip(current):
		return record, nil
	case current.RefreshToken == "":
		return r.end(ctx, record, "the access token is no longer good, and there is no refresh token")
	}

	marked := current
	marked.Spent = true
	spent := marked.record(r.cache, r.key, record.Expires)
	if err := r.cache.Swap(ctx, r.key, record, spent, r.login.IdleTimeout); errors.Is(err, cache.ErrConflict) {
		return r.reread(ctx)
	} else if err != nil {
		// The mark may have been stored all the same, but the token was not sent: take it back.
		_, _ = r.store(ctx, spent, record)
		return cache.Record{}, err
	}

	started := time.Now()
	token, err := r.login.Provider.Grant(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {current.RefreshToken}})
	r.logRefresh(ctx, started, err)
	if err != nil {
		e := exchange.AsError(err)
		if e.Class == exchange.Rejected {
			return r.end(ctx, spent, "the refresh was rejected")
		}
		if !e.Unspent {
			return r.abandon(ctx, spent, current, "the outcome of the refresh is unknown")
		}
		current.Failure, current.RefreshAt = &failure{e.Class, e.Error()}, time.Now().Add(retryAfter)
		return r.store(ctx, spent, current.record(r.cache, r.key, record.Expires))
	}

	// A new ID token came straight from the provider, so only its subject needs checking (OpenID
	// Connect Core sections 3.1.3.7 and 12.2).
	next := current.withTokens(token)
	if claims.Of(next.IDToken).Text("sub") != claims.Of(current.IDToken).Text("sub") {
		return r.end(ctx, spent, "the refresh returned another person's ID token")
	}
	stored, err := r.store(ctx, spent, next.record(r.cache, r.key, record.Expires))
	if errors.Is(err, cache.ErrNotFound) {
		r.revoke(ctx, r.login, next.RefreshToken, r.requestID) // the user logged out meanwhile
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

// store replaces old with next, and sits out an outage to do so. If something else has replaced old,
// that is returned.
func (r *refresher) store(ctx context.Context, old, next cache.Record) (cache.Record, error) {
	for deadline := time.Now().Add(storePatience); ; time.Sleep(storePoll) {
		err := r.cache.Swap(ctx, r.key, old, next, r.login.IdleTimeout)
		if errors.Is(err, cache.ErrConflict) {
			return r.reread(ctx)
		}
		if err == nil || time.Now().After(deadline) {
			return next, err
		}
	}
}

// afterLostOwner deals with a refresh token that may have been sent. It is never sent again.
func (r *refresher) afterLostOwner(ctx context.Context, spent cache.Record, s session) (cache.Record, error) {
	for deadline := time.Now().Add(ownerGrace); time.Now().Before(deadline); time.Sleep(storePoll) {
		record, err := r.reread(ctx)
		if err != nil {
			return cache.Record{}, err
		}
		if current, err := decodeSession(record); err != nil || !current.Spent {
			return record, err
		}
	}
	return r.abandon(ctx, spent, s, "a replica died during the refresh, so its outcome is unknown")
}

// abandon gives up a refresh token that may be spent. An access token that still works serves out its life.
func (r *refresher) abandon(ctx context.Context, spent cache.Record, s session, reason string) (cache.Record, error) {
	if !s.usable(cache.MinLife) || s.refusedByExchange(r.rejected) {
		return r.end(ctx, spent, reason)
	}
	r.log.InfoContext(ctx, "session will end with its access token", "request_id", r.requestID, "cause", reason)
	s.RefreshToken, s.Spent, s.Failure = "", false, nil
	return r.store(ctx, spent, s.record(r.cache, r.key, spent.Expires))
}

func (r *refresher) end(ctx context.Context, record cache.Record, reason string) (cache.Record, error) {
	r.log.InfoContext(ctx, "session ended", "request_id", r.requestID, "cause", reason)
	return r.store(ctx, record, cache.Record{})
}

func (r *refresher) reread(ctx context.Context) (cache.Record, error) {
	record, _, err := r.cache.Read(ctx, r.key, r.login.IdleTimeout).Wait(ctx)
	return record, err
}

func (r *refresher) logRefresh(ctx context.Context, started time.Time, err error) {
	log := r.log.With("request_id", r.requestID, "provider", r.login.Provider.Name(), "duration_ms", time.Since(started).Milliseconds())
	if err == nil {
		log.InfoContext(ctx, "refresh", "class", "ok")
		return
	}
	log.Log(ctx, slog.LevelWarn, "refresh", "class", exchange.AsError(err).Class, "cause", err.Error())
}
