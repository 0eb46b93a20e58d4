package authz

import (
	"context"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// overflowWait is time enough for a flight to find that its provider's queue is full.
const overflowWait = 10 * time.Millisecond

// exchange returns the token that rt's application is to get for subject.
func (a *Authorizer) exchange(rt *route, r *Request, subject string, p *Patience) Grant {
	key := rt.cacheScope.Key(subject)
	entry, hit := a.cache.Lookup(key)
	if hit && (entry.Kind != cache.Token || time.Until(entry.Expires) >= p.MinLife) {
		a.telemetry.FromMemory.Inc()
	} else {
		clear(entry.Value)
		var done bool
		var err error
		if entry, done, err = a.awaitToken(rt, r, subject, key, p); !done {
			return Grant{Outcome: Pending}
		} else if err != nil {
			return deny(ProviderFailure(err))
		}
	}
	defer clear(entry.Value)

	if entry.Kind != cache.Token {
		return deny(ProviderFailure(decodeFailure(entry.Value)))
	}
	now := time.Now()
	if p.MinLife > 0 && entry.Expires.Sub(now) < p.MinLife {
		return deny(tooShortLived(rt, subject))
	}
	if entry.Due(now) {
		a.cache.Refresh(p.Context(), key, a.loader(rt, r, subject))
	}
	if rt.KeepWarm > 0 && !a.cache.KeepWarm(key, entry, rt.KeepWarm, len(subject), a.loader(rt, r, subject)) {
		a.telemetry.KeepWarmRefused.Inc()
	}
	return Grant{Outcome: Allow, Token: string(entry.Value)}
}

// awaitToken gets a token that is not in memory. done is false if p runs out first.
func (a *Authorizer) awaitToken(rt *route, r *Request, subject string, key cache.Key, p *Patience) (entry cache.Entry, done bool, err error) {
	if err := rt.Exchange.Screen(subject); err != nil {
		return entry, true, err
	}
	defer func() { a.telemetry.CountLookup(entry.Shared) }()
	flight := a.cache.Load(p.Context(), key, a.loader(rt, r, subject))

	// Wait for the flight, for as long as the request can wait for a provider.
	ctx, cancel := p.ForProvider()
	entry, done, err = flight.Wait(ctx)
	cancel()
	if done || !time.Now().Before(p.store) {
		return entry, done, err
	}

	// That wait was cut short. There is still time to ask Redis, where another replica may have put it.
	ctx, cancel = p.ForStore()
	defer cancel()
	if entry, done, err = a.cache.Peek(p.Context(), key).Wait(ctx); done && err == nil {
		return entry, true, nil
	}

	// A full queue is about to refuse the flight, and a refusal now spares the client a redirect.
	var grace time.Duration
	if rt.Exchange.Client().Saturated() {
		grace = overflowWait
	}
	ctx, cancel = context.WithTimeout(ctx, grace)
	defer cancel()
	return flight.Wait(ctx)
}

// tooShortLived is the denial for a fresh token that would not outlive the redirect back.
func tooShortLived(rt *route, subject string) Reply {
	if end := rt.Exchange.SubjectExpiry(subject); !end.IsZero() && time.Until(end) < 2*cache.MinLife {
		return tokenRejected("the token has expired, or is about to")
	}
	return ProviderFailure(&exchange.Error{Class: exchange.Unusable, Reason: "the issued token lives for about a second or less; lengthen it at the provider"})
}
