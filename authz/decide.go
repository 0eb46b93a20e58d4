package authz

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/match"
)

// Decide returns the decision on r, and leaves rendering and recording it to the caller; an adapter
// wants [Authorizer.Answer]. If the decision needs a provider it waits up to wait, and then returns
// Pending, with a 503 as its reply, while the work runs on.
func (a *Authorizer) Decide(ctx context.Context, r *Request, wait time.Duration) Decision {
	return a.decideOrDeny(ctx, r, Hold(wait))
}

// decide is the one decision: find the route, get the application's token, and set the headers.
func (s *snapshot) decide(r *Request, p *Patience) (d Decision) {
	site, err := s.Routes.sites.Find(r.Host)
	if err != nil {
		return d.denied(denialFor(err))
	}
	if err := match.CheckTarget(r.Target); err != nil {
		return Decision{Reply: denialFor(err), CORS: site.corsHeaders(nil, r)}
	}
	if reply, ok := s.metadata(site, r, wellKnownMetadataPath); ok {
		// Forward auth passes a preflight to the application, so its path must not lead anywhere else.
		return Decision{Reply: reply, preflight: r.isPreflight() && match.IsUnambiguous(r.path())}
	}

	rt, err := site.routeOf(r.routedMethod(), r, s.issuers)
	d.CORS = site.corsHeaders(rt, r)
	if err == nil && r.isPreflight() {
		if rt.cors != nil {
			d.Route = rt.Name
			return d.answerPreflight(rt, r)
		}
		// With no policy of ours this is an ordinary OPTIONS, and the method that it asks about must
		// not choose its route.
		rt, err = site.routeOf(r.Method, r, s.issuers)
	}
	if errors.Is(err, errUnknownIssuer) {
		d.Route = rt.Name
		return d.denied(s.challenge(denialFor(err), rt, r))
	} else if err != nil {
		return d.denied(denialFor(err))
	}
	d.Route = rt.Name

	var g Grant
	switch {
	case rt.isGap:
		g = deny(routeInvalid())
	case rt.Public:
		g = s.permitted(rt, r, Grant{Outcome: Allow}, p)
	default:
		g, d.credential, d.isSession = s.authorize(rt, r, p)
	}
	if s.namesCallers() && g.caller != nil {
		d.caller = g.caller.name
	}
	switch d.Outcome = g.Outcome; {
	case g.Outcome == Allow:
		return s.setHeaders(d, site, rt, r, g)
	case g.Reply.needsChallenge():
		d.Reply = s.challenge(g.Reply, rt, r)
	default:
		d.Reply = g.Reply
	}
	return d
}

// authorize takes the request's credential through each step that its route asks for.
func (s *snapshot) authorize(rt *route, r *Request, p *Patience) (_ Grant, credential string, isSession bool) {
	credential, isSession, problem := s.credential(rt, r)
	var subject Grant
	switch {
	case problem != nil:
		return deny(*problem), "", false
	case isSession:
		subject = s.resolveSession(rt.Login, r, credential, "", p)
	case rt.Verifier != nil:
		subject = s.verified(rt, credential, p)
	default:
		subject = Grant{Outcome: Allow, Token: credential}
	}

	g := s.applicationToken(rt, r, subject, p)
	switch {
	case !isSession || subject.Token == "" || g.Reply.Status != http.StatusUnauthorized:
	case g.Reply.claimsChallenge() != "":
		caller := g.caller
		g = s.stepUp(rt, r, credential, g, p)
		g.caller = caller
	default:
		// The provider may have ended the session. A refresh finds out, and so leads to a new login.
		subject = s.resolveSession(rt.Login, r, credential, subject.Token, p)
		if rt.lacksLiveIDToken(subject) { // some providers issue one only at a login
			subject = s.resolveSession(rt.Login, r, "", "", p)
		}
		g = s.applicationToken(rt, r, subject, p)
	}
	return g, credential, isSession
}

// applicationToken checks the subject against the route's terms, and exchanges its token if the route says so.
func (s *snapshot) applicationToken(rt *route, r *Request, subject Grant, p *Patience) Grant {
	if subject.Outcome != Allow {
		return subject
	}
	readsClaims := rt.readsClaims() || s.namesCallers()
	if subject.Identity == "" {
		// Nothing of the caller has been verified here, so what the provider issues is all there is to go by.
		g := s.exchanged(rt, r, subject, p)
		if g.Outcome == Allow && readsClaims {
			g = s.describe(rt, g, issuedDocuments(g))
		}
		return s.permitted(rt, r, g, p)
	}

	// Before the cache, so that a token which another route has warmed must meet this one's terms.
	if readsClaims && subject.caller == nil {
		subject = s.describe(rt, subject, sessionDocuments(subject))
	}
	return s.unlessRevoked(s.exchanged(rt, r, s.permitted(rt, r, subject, p), p), subject.Origin)
}

// permitted turns g into a denial if its caller lacks a required claim, or the rule does not allow the request.
func (s *snapshot) permitted(rt *route, r *Request, g Grant, p *Patience) Grant {
	if g.Outcome != Allow {
		return g
	}
	if g.caller != nil && g.caller.lacks != nil {
		return g.denied(*g.caller.lacks)
	}
	if problem := s.checkRule(rt, r, g, p); problem != nil {
		return g.denied(*problem)
	}
	return g
}

// exchanged swaps the token of an allowed subject, if the route has an exchange.
func (s *snapshot) exchanged(rt *route, r *Request, subject Grant, p *Patience) Grant {
	if subject.Outcome != Allow || rt.Exchange == nil {
		return subject
	}
	p.known = subject.Identity != "" || rt.LendsOwnToken()
	g := p.retryWhileUnavailable(&rt.chain, func() Grant { return s.exchange(rt, r, subject, p) })
	g.Identity, g.caller, g.trusted = subject.Identity, subject.caller, subject.trusted
	return g
}
