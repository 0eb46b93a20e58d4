package authz

import (
	"errors"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// exchangeSubject is the token that the first step is sent, and the ID token of its session if it has one.
type exchangeSubject struct{ token, idToken string }

func (rt *route) subjectOf(caller Grant) exchangeSubject {
	switch {
	case rt.LendsOwnToken():
		return exchangeSubject{} // so all callers share one entry
	case caller.Identity == "" || caller.Identity == caller.Token:
		return exchangeSubject{token: caller.Token}
	case rt.Exchange.TakesIDToken():
		return exchangeSubject{token: caller.Identity}
	}
	return exchangeSubject{caller.Token, caller.Identity}
}

// keyOf returns the key under which subject's exchanged token is cached.
func (rt *route) keyOf(caller Grant, subject exchangeSubject) cache.Key {
	if caller.cacheKey != nil && !rt.LendsOwnToken() {
		return *caller.cacheKey
	}
	return rt.cacheScope.Key(subject.token)
}

// lacksLiveIDToken reports whether the route exchanges a session's ID token, and that has expired.
func (rt *route) lacksLiveIDToken(session Grant) bool {
	return session.Outcome == Allow && rt.Exchange != nil && rt.Exchange.TakesIDToken() &&
		time.Until(rt.Exchange.SubjectExpiry(session.Identity)) < 2*cache.MinLife
}

// exchange returns the token that rt's application is to get for caller.
func (s *snapshot) exchange(rt *route, r *Request, caller Grant, p *Patience) Grant {
	subject := rt.subjectOf(caller)
	key := rt.keyOf(caller, subject)
	entry, found := s.cache.Lookup(key)
	var err error
	if found && (entry.Kind != cache.Token || time.Until(entry.Expires) >= p.MinLife) {
		s.telemetry.FromMemory.Inc()
	} else {
		clear(entry.Value)
		entry, found, err = s.awaitToken(rt, r, subject, key, p)
	}
	if found && err == nil && entry.Kind != cache.Token {
		err = decodeFailure(entry.Value)
	}
	if s.StaleIfError && (err != nil || !found) && isOutage(&rt.chain, err) {
		if stale, ok := s.staleToken(key, p); ok {
			entry, found, err = stale, true, nil
		}
	}
	defer clear(entry.Value)

	now := time.Now()
	switch {
	case !found:
		return Grant{Outcome: Pending}
	case err != nil:
		reply := ProviderFailure(err)
		reply.retryable = reply.retryable && !errors.Is(err, errFinal)
		return deny(reply)
	case p.MinLife > 0 && entry.Expires.Sub(now) < p.MinLife:
		return deny(tooShortLived(rt, subject.token))
	}
	if p.redirected {
		s.cache.Announce(p.ctx, key)
	}
	if entry.Due(now) {
		s.cache.Refresh(p.ctx, key, s.newExchangeJob(rt, r, subject).refresh)
	}
	if rt.KeepWarm > 0 && !s.cache.KeepWarm(key, entry, rt.KeepWarm, len(subject.token)+len(subject.idToken), s.newExchangeJob(rt, r, subject).refresh) {
		s.telemetry.KeepWarmRefused.Inc()
	}
	return Grant{Outcome: Allow, Token: string(entry.Value), issuedClaims: entry.Extra}
}

// awaitToken gets a token that is not in memory. done is false if p runs out first.
func (s *snapshot) awaitToken(rt *route, r *Request, subject exchangeSubject, key cache.Key, p *Patience) (entry cache.Entry, done bool, err error) {
	if err := rt.Exchange.Screen(subject.token); err != nil {
		return entry, true, err
	}
	p.yieldToRush()
	interest := cache.Interest{Deadline: p.giveUpAt(), KeepUntil: p.since.Add(p.giveUpAfter())}
	queue := s.newExchangeJob(rt, r, subject).queue(exchange.Caller{
		Known: p.known, Address: p.clientAddress().String(), Since: p.since, GiveUpAfter: p.giveUpAfter(), Admitted: p.redirected,
		SkipDelay: p.isCheck && r.whyNoRedirect() != "",
	})
	if ctx := p.ctx; p.tooLateForRedis(key) && s.postponed.add(key, func() { s.cache.Fetch(ctx, key, interest, queue).Leave(true) }) {
		return entry, false, nil
	}
	fetch := s.cache.Fetch(p.ctx, key, interest, queue)
	defer func() {
		fetch.Leave(p.ctx.Err() == nil && !p.displaced)
		s.telemetry.CountLookup(entry.Shared)
	}()

	// First Redis may have the token, or the queue may refuse it. Even a request that will not wait for
	// the provider waits for that much.
	ctx, cancel := p.ForStore()
	entry, done, err = fetch.WaitForStore(ctx)
	cancel()
	if done {
		return entry, true, err
	}

	// Then the provider, which may have had the exchange for a while already.
	p.known = p.known || fetch.Known()
	ctx, cancel = p.waitFor(p.provider.Health().Soonest - fetch.Age())
	defer cancel()
	if s.StaleIfError && failsFirst(ctx, p.provider, fetch) {
		if stale, ok := s.staleToken(key, p); ok {
			return stale, true, nil
		}
	}
	return fetch.Wait(ctx)
}

// tooShortLived is the denial for a fresh token that would not outlive the redirect back.
func tooShortLived(rt *route, subject string) Reply {
	if end := rt.Exchange.SubjectExpiry(subject); !end.IsZero() && time.Until(end) < 2*cache.MinLife {
		return tokenRejected("the token has expired, or is about to")
	}
	return ProviderFailure(&exchange.Error{Class: exchange.Unusable, Reason: "the issued token lives for about a second or less; lengthen it at the provider"})
}
