package login

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/bounded"
	"github.com/authzbridge/authzbridge/internal/base/bug"
	"github.com/authzbridge/authzbridge/internal/base/seal"
)

// Service implements [authz.Sessions].
type Service struct {
	cache    *cache.Cache
	attempts *seal.Ring
	log      *slog.Logger
	layouts  *bounded.Map[cache.Revision, *layout]
}

// New returns a service that keeps its sessions in c, and seals login attempts with keys.
func New(c *cache.Cache, keys [][]byte, log *slog.Logger) (*Service, error) {
	ring, err := seal.NewRing("login attempt", keys)
	if err != nil {
		return nil, err
	}
	return &Service{cache: c, attempts: ring, log: log, layouts: bounded.New[cache.Revision, *layout](c.MaxBytes()/layoutShare, nil)}, nil
}

// SetKeys replaces the keys.
func (s *Service) SetKeys(keys [][]byte) error { return s.attempts.SetKeys(keys) }

// Resolve returns the access token of the session whose cookie is credential.
func (s *Service) Resolve(v authz.Visit, l *authz.Login, credential, rejected string, p *authz.Patience) authz.Grant {
	// The record's own expiry is not enough: routes can share a session, and differ in MaxLifetime.
	c, ok := parseSessionCookie(credential)
	if !ok || time.Now().Unix()-c.Issued > int64(l.MaxLifetime.Seconds()) || l.Challenge() != "" {
		return s.challenge(v, l, credential, p)
	}
	current, done, err := s.load(v, l, sessionKey(v, l, credential), time.Unix(c.Issued, 0), rejected, p)
	if s.cache.Revoked(current.origin) {
		s.discard(p.Context(), sessionKey(v, l, credential))
		err = cache.ErrNotFound
	}
	switch _, providerFailed := errors.AsType[*exchange.Error](err); {
	case !done:
		return authz.Grant{Outcome: authz.Pending}
	case errors.Is(err, cache.ErrNotFound):
		return s.challenge(v, l, credential, p)
	case providerFailed:
		return authz.Grant{Reply: authz.ProviderFailure(err)}
	case err != nil:
		return authz.Grant{Reply: storeUnavailable(err)}
	}
	return authz.Grant{
		Outcome: authz.Allow, Token: current.AccessToken, Identity: current.IDToken, UserInfo: current.UserInfo,
		Origin: current.origin, Revision: current.revision,
	}
}

// discard deletes a revoked session in the background. The revocation need then not be kept for the session's
// whole life, and replicas of a release that knows no revocations end it too.
func (s *Service) discard(ctx context.Context, key cache.Key) {
	s.cache.Update(ctx, key, func(ctx context.Context, record cache.Record) (cache.Record, error) {
		clear(record.Value)
		return cache.Record{}, s.cache.Swap(ctx, key, record, cache.Record{}, 0)
	})
}

// load returns a session whose access token is usable, refreshing it first if need be. The session
// is over only if the error is cache.ErrNotFound.
func (s *Service) load(v authz.Visit, l *authz.Login, key cache.Key, cookieSet time.Time, rejected string, p *authz.Patience) (_ session, done bool, err error) {
	record, done := s.cache.Recall(key, l.IdleTimeout)
	if !done {
		ctx, cancel := p.ForStore()
		defer cancel()
		if record, done, err = s.cache.Read(p.Context(), key, l.IdleTimeout).Wait(ctx); !done || err != nil {
			return session{}, done, err
		}
	}
	current, err := s.decode(record, cookieSet)
	if err != nil || s.cache.Revoked(current.origin) { // Resolve ends a revoked session, so it is not refreshed here
		return current, true, err
	}

	seeker := claimSeeker{source: l.Provider, refresher: &refresher{
		records: s.cache, provider: l.Provider, log: s.log,
		key: key, idleTimeout: l.IdleTimeout, requestID: v.ID(), rejected: rejected,
	}}
	seeker.names, seeker.required = l.Claims()
	if current.usable(p.MinLife) && !current.refusedByExchange(rejected) && !seeker.mustWait(current) {
		if current.due() || current.userInfoIsDue() || record.OldKey {
			s.cache.Update(p.Context(), key, seeker.refreshAndSeek)
		}
		return current, true, current.whyUnknown(seeker.required)
	}

	ctx, cancel := p.ForProvider()
	defer cancel()
	// This may join an update that another request began, for other claims or with no need of a refresh.
	for {
		if record, done, err = s.cache.Update(p.Context(), key, seeker.refreshAndSeek).Wait(ctx); !done || err != nil {
			return session{}, done, err
		}
		switch current, err = s.decode(record, cookieSet); {
		case err != nil:
			return session{}, true, err
		case !current.usable(p.MinLife) || current.refusedByExchange(rejected) && current.Failure != nil:
			return session{}, true, current.whyUnusable()
		case current.hasSought(seeker.names) && !current.refusedByExchange(rejected):
			return current, true, current.whyUnknown(seeker.required)
		case ctx.Err() != nil:
			return session{}, false, nil
		}
	}
}

func storeUnavailable(err error) authz.Reply {
	if errors.Is(err, bug.Err) {
		return authz.ProviderFailure(err) // it reports a panic as internal_error
	}
	return authz.Reply{
		Status: http.StatusServiceUnavailable, Code: "session_store_unavailable", Cause: err.Error(),
		Detail: "Sessions cannot be reached just now. Try again in a moment.",
	}
}

// endpointTimeout bounds the callback and the logout, below the 15 s that Envoy gives a route.
const endpointTimeout = 12 * time.Second
