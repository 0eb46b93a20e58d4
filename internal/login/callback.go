package login

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// minRedeemTime is the least time in which it is worth sending a code.
const minRedeemTime = 2 * time.Second

// Callback finishes a login. A failure ends in a page, so that it cannot loop.
func (s *Service) Callback(ctx context.Context, v authz.Visit, logins []*authz.Login) authz.Reply {
	if v.Method != http.MethodGet {
		return methodNotAllowed(http.MethodGet)
	}
	_, rawQuery, _ := strings.Cut(v.Target, "?")
	query, _ := url.ParseQuery(rawQuery) // a parameter that does not parse counts as absent

	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	a, ok := s.openAttempt(v, query.Get("state"))
	i := slices.IndexFunc(logins, func(l *authz.Login) bool { return loginID(l) == a.Login })
	if !ok || i < 0 {
		reply, resumed := s.resumeTab(ctx, v, logins, query.Get("state"))
		if !resumed {
			reply = staleAttempt("this browser holds no attempt with that state")
			reply.Retry = home(logins[0])
		}
		return reply
	}

	reply := s.redeem(ctx, v, logins[i], a, query)
	reply.Retry = a.returnURL
	return forgetAttempt(reply, v, a.state)
}

func (s *Service) redeem(ctx context.Context, v authz.Visit, l *authz.Login, a attempt, query url.Values) authz.Reply {
	meta, err := l.Provider.Metadata(ctx)
	// A callback that hides or changes its issuer may be a mix-up attack (RFC 9207).
	switch iss := query.Get("iss"); {
	case err != nil:
		return authz.ProviderFailure(err)
	case iss != "" && strings.TrimSuffix(iss, "/") != strings.TrimSuffix(l.Provider.Issuer(), "/"):
		return loginFailed("the callback names another issuer")
	case query.Get("error_description") == "authentication_expired" && !a.Restarted: // Keycloak's form was left open too long
		return s.start(ctx, v, l, attempt{Restarted: true, Streak: a.Streak, returnURL: a.returnURL})
	case query.Get("error_description") == "authentication_expired":
		return staleAttempt("the provider let the login expire twice")
	case query.Get("error") != "" || query.Get("code") == "":
		return refusedByProvider(query.Get("error"))
	case iss == "" && meta.CallbackHasIssuer:
		return loginFailed("the callback has no iss, which the provider's discovery promises")
	}

	// A provider may end the session of a code that it sees twice, so a replay is stopped here. This
	// also finds a store that is down before the code is spent.
	used := l.Scope().Key("attempt " + a.Nonce)
	switch _, done, err := s.cache.Read(ctx, used, attemptTTL).Wait(ctx); {
	case !done:
		return storeUnavailable(ctx.Err())
	case err == nil:
		return staleAttempt("the callback was replayed")
	case !errors.Is(err, cache.ErrNotFound):
		return storeUnavailable(err)
	}

	opened := session{LoggedIn: time.Now()} // before the code is sent, so that a logout meanwhile ends it
	token, err := sendCode(ctx, l.Provider, url.Values{
		"grant_type": {"authorization_code"}, "code": {query.Get("code")},
		"redirect_uri": {redirectURI(v)}, "code_verifier": {a.Verifier},
	})
	if err == nil {
		err = verifyIDToken(ctx, l, token.IDToken, a.Nonce)
	}
	if err != nil && exchange.AsError(err).Class == exchange.Rejected {
		return loginFailed(err.Error())
	} else if err != nil {
		return authz.ProviderFailure(err)
	}

	err = s.cache.Swap(ctx, used, cache.Record{}, s.cache.NewRecord(used, nil, time.Now().Add(attemptTTL)), attemptTTL)
	if errors.Is(err, cache.ErrConflict) {
		return staleAttempt("the callback was replayed")
	} else if err != nil {
		return storeUnavailable(err)
	}
	return s.openSession(ctx, v, l, a, opened.withTokens(token))
}

func (s *Service) openSession(ctx context.Context, v authz.Visit, l *authz.Login, a attempt, opened session) authz.Reply {
	names, _ := l.Claims()
	seekCtx, cancel := context.WithTimeout(ctx, briefUserInfoTimeout)
	defer cancel()
	// After a failure the first request tries again, and reports it.
	if withClaims, err := opened.seekClaims(seekCtx, l.Provider, names); err == nil {
		opened = withClaims
	}

	cookie := newSessionCookie(a.Streak)
	key := sessionKey(v, l, cookie)
	if err := s.cache.Swap(ctx, key, cache.Record{}, opened.record(s.cache, key, time.Now().Add(l.MaxLifetime)), l.IdleTimeout); err != nil {
		return storeUnavailable(err)
	}
	reply := setCookie(loginDone(a.returnURL), v, cookieName(v, sessionPrefix+loginID(l)), cookie, l.MaxLifetime)
	return s.forgetOtherAttempts(ctx, reply, v, l, a.state)
}

// sendCode waits out an outage for as long as ctx allows. It tries again only while the code has not
// left, since a provider may end the session of a code that it sees twice.
func sendCode(ctx context.Context, provider *exchange.Client, form url.Values) (exchange.Token, error) {
	for retries := 0; ; retries++ {
		token, err := provider.Grant(ctx, form)
		if err == nil {
			return token, nil
		}
		e := exchange.AsError(err)
		deadline, _ := ctx.Deadline()
		delay := max(e.RetryAfter, backoff.Delay(retries, 200*time.Millisecond, time.Second))
		if e.Class != exchange.Unavailable || !e.NotSent() || provider.Timeout() > 0 || time.Until(deadline) < delay+minRedeemTime || !backoff.Sleep(ctx, delay) {
			return token, err
		}
	}
}

// verifyIDToken follows OpenID Connect Core section 3.1.3.7.
func verifyIDToken(ctx context.Context, l *authz.Login, idToken, nonce string) error {
	done, err := l.IDTokens().Verify(ctx, idToken)
	payload := claims.Of(idToken)
	var reason string
	switch party := payload.Text("azp"); {
	case !done:
		return ctx.Err()
	case err != nil:
		e := *exchange.AsError(err)
		e.Reason = "ID token: " + e.Reason
		return &e
	case payload.Text("nonce") != nonce:
		reason = "wrong nonce"
	case party != "" && party != l.Provider.ClientID():
		reason = "issued to another client"
	case payload.Text("sub") == "":
		reason = "no subject"
	default:
		return nil
	}
	return &exchange.Error{Class: exchange.Rejected, Reason: "ID token: " + reason}
}

func staleAttempt(cause string) authz.Reply {
	return authz.Reply{
		Status: http.StatusBadRequest, Code: "login_state_invalid", Cause: cause,
		Detail: "This login has expired, was already used, or began in another browser. Logging in needs cookies.",
	}
}

func loginFailed(cause string) authz.Reply {
	return authz.Reply{Status: http.StatusBadRequest, Code: "login_failed", Detail: "The login could not be verified.", Cause: cause}
}

// refusedByProvider logs only the codes of RFC 6749 section 4.1.2.1, as anyone can write a query.
func refusedByProvider(code string) authz.Reply {
	switch code {
	case "server_error", "temporarily_unavailable":
		return authz.ProviderFailure(&exchange.Error{Class: exchange.Unavailable, Reason: "the login ended in " + code})
	case "invalid_request", "unauthorized_client", "unsupported_response_type", "invalid_scope":
		return authz.ProviderFailure(&exchange.Error{Class: exchange.Misconfigured, Reason: "the login ended in " + code + "; check clientId and login.scopes"})
	}
	return authz.Reply{Status: http.StatusForbidden, Code: "login_denied", Detail: "The identity provider did not let you in."}
}

func methodNotAllowed(allow string) authz.Reply {
	return authz.Reply{Status: http.StatusMethodNotAllowed, Code: "method_not_allowed", Detail: "Use " + allow + "."}.With("Allow", allow)
}
