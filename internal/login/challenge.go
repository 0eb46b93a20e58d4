package login

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/oauth2"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
)

// If a session is gone within loopWindow of its login, maxStreak times in a row, the bridge stops
// starting logins. A provider that remembers the user would otherwise redirect the browser for ever.
const (
	loopWindow = 10 * time.Second
	maxStreak  = 3
)

// stepUpWindow is how long a session that has answered a claims challenge is sent to answer no other.
const stepUpWindow = time.Minute

// challenge answers a request that needs a new session. stale is the cookie of the old one, if any.
// That cookie is left alone, since another tab may be replacing it just now.
func (s *Service) challenge(v authz.Visit, l *authz.Login, stale string, p *authz.Patience) authz.Grant {
	// Only a navigation can follow a login, and only a GET can be repeated after one.
	if !v.IsNavigation() || v.Method != http.MethodGet {
		return authz.Grant{Reply: loginRequired(home(l))}
	}

	a := attempt{returnURL: v.ReturnURL()}
	c, hadCookie := parseSessionCookie(stale)
	age := time.Since(time.Unix(c.Issued, 0))
	switch {
	case l.Challenge() != "" && c.Streak > 0 && age < stepUpWindow:
		return authz.Grant{Reply: loginRequired(home(l))}
	case l.Challenge() != "":
		a.Streak = 1
	case hadCookie && age < loopWindow:
		a.Streak = min(c.Streak, maxStreak) + 1
	}
	if a.Streak >= maxStreak {
		reply := authz.Reply{
			Status: http.StatusServiceUnavailable, Code: "login_loop", Retry: v.ReturnURL(),
			Detail: "You logged in, but the session could not be kept. Please tell the people who run this site.",
			Cause:  "new sessions vanish at once; several replicas need Redis and the same keys",
		}
		return authz.Grant{Reply: setCookie(reply, v, cookieName(v, sessionPrefix+loginID(l)), "", 0)}
	}

	ctx, cancel := p.ForProvider()
	defer cancel()
	return authz.Grant{Reply: s.start(ctx, v, l, a)}
}

// start completes a, and sends the browser to the provider with it.
func (s *Service) start(ctx context.Context, v authz.Visit, l *authz.Login, a attempt) authz.Reply {
	meta, err := l.Provider.Metadata(ctx)
	if err == nil && meta.AuthorizationEndpoint == "" {
		err = &exchange.Error{Class: exchange.Misconfigured, Reason: "discovery gave no usable authorization_endpoint; check issuer"}
	}
	if err != nil {
		return authz.ProviderFailure(err)
	}

	now := time.Now()
	a.Login, a.Nonce, a.Verifier, a.Expires = loginID(l), rand.Text(), oauth2.GenerateVerifier(), now.Add(attemptTTL).Unix()
	a.state = strconv.FormatInt(now.UnixMilli(), 36) + rand.Text()
	flow := oauth2.Config{
		ClientID: l.Provider.ClientID(), Scopes: l.Scopes, RedirectURL: redirectURI(v),
		Endpoint: oauth2.Endpoint{AuthURL: withQuery(meta.AuthorizationEndpoint, l.Params)},
	}
	if l.Challenge() != "" {
		flow.Endpoint.AuthURL = withQuery(flow.Endpoint.AuthURL, url.Values{"claims": {l.Challenge()}})
	}
	reply := authz.Reply{Status: http.StatusFound, Code: "login_required", Detail: "Log in to go on."}.
		With("Location", flow.AuthCodeURL(a.state, oauth2.S256ChallengeOption(a.Verifier), oauth2.SetAuthURLParam("nonce", a.Nonce)))
	return s.saveAttempt(reply, v, a)
}

func loginRequired(retry string) authz.Reply {
	return authz.Reply{Status: http.StatusUnauthorized, Code: "login_required", Detail: "You are not logged in, or your session has ended.", Retry: retry}
}

func redirectURI(v authz.Visit) string { return v.Origin() + authz.CallbackPath }

// withQuery adds params to one of the provider's endpoints, which may have a query of its own.
func withQuery(endpoint string, params url.Values) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return endpoint
	}
	query := u.Query()
	maps.Copy(query, params)
	u.RawQuery, u.Fragment = query.Encode(), ""
	return u.String()
}

// home returns where a person can start a login.
func home(l *authz.Login) string {
	if paths := l.Paths(); len(paths) > 0 {
		return paths[0]
	}
	return "/"
}
