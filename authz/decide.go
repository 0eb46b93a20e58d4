package authz

import (
	"context"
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

	rt, err := site.paths.Find(r.routedMethod(), r.path())
	d.CORS = site.corsHeaders(rt, r)
	if err != nil {
		return d.denied(denialFor(err))
	}
	d.Route = rt.Name
	if r.isPreflight() {
		if rt.cors != nil {
			return d.answerPreflight(rt, r)
		}
		// With no policy of ours this is an ordinary OPTIONS, and the method that it asks about must
		// not choose its route.
		if rt, err = site.paths.Find(r.Method, r.path()); err != nil {
			return Decision{Reply: denialFor(err)}
		}
		d.Route = rt.Name
	}

	g := Grant{Outcome: Allow}
	if !rt.Public {
		g, d.credential, d.isSession = s.authorize(rt, r, p)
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
		subject = p.retryWhileUnavailable(rt.Verifier.Client(), func() Grant { return verify(rt.Verifier, credential, p) })
	default:
		subject = Grant{Outcome: Allow, Token: credential}
	}

	g := s.applicationToken(rt, r, subject, p)
	switch {
	case !isSession || subject.Token == "" || g.Reply.Status != http.StatusUnauthorized:
	case g.Reply.claimsChallenge() != "":
		g = s.stepUp(rt, r, credential, g, p)
	default:
		// The provider may have ended the session. A refresh finds out, and so leads to a new login.
		g = s.applicationToken(rt, r, s.resolveSession(rt.Login, r, credential, subject.Token, p), p)
	}
	return g, credential, isSession
}

// applicationToken checks the subject's claims, and exchanges its token if the route says so.
func (s *snapshot) applicationToken(rt *route, r *Request, subject Grant, p *Patience) Grant {
	if subject.Outcome != Allow {
		return subject
	}
	// Before the cache, so that a token which another route has warmed must meet this one's terms.
	subject.caller = rt.callerClaims(subject)
	if problem := s.checkClaims(rt, subject.caller); problem != nil {
		return deny(*problem)
	}
	if rt.Exchange == nil {
		return subject
	}
	p.known = subject.Identity != ""
	g := p.retryWhileUnavailable(rt.Exchange.Client(), func() Grant { return s.exchange(rt, r, subject.Token, p) })
	g.Identity, g.caller = subject.Identity, subject.caller
	return g
}
