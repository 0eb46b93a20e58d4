package exchange

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Actor says where the actor token of a delegation (RFC 8693 section 1.1) comes from.
type Actor struct {
	// Token is the token itself. Exactly one of it and ClientCredentials is set.
	Token Secret
	// ClientCredentials fetches the token as the provider's client, with Scopes.
	ClientCredentials bool
	Scopes            []string
	// TokenType is a URI or a short name such as "jwt". The default is "access_token".
	TokenType string
}

func (a *Actor) validate() error {
	var errs field.Errors
	if a.Token.IsSet() == a.ClientCredentials {
		errs.Add("", "set either token or clientCredentials: true")
	}
	tokenType(&errs, "tokenType", a.TokenType)
	return errs.Err()
}

// actorState is the outcome of the last fetch of the client's own token. A failed one keeps the token
// of the one before.
type actorState struct {
	token               string
	useUntil, refreshAt time.Time
	err                 error
}

// actorRetry spaces the fetches of the actor token while they fail.
const actorRetry = time.Second

func (c *Client) actorToken(ctx context.Context) (string, error) {
	if !c.opts.Actor.ClientCredentials {
		token, err := c.opts.Actor.Token.Read()
		if err != nil {
			return "", unsent(Misconfigured, "actor.token: %v", err)
		}
		return token, nil
	}

	a := cmp.Or(c.actor.Load(), &actorState{})
	usable := time.Now().Before(a.useUntil)
	if !time.Now().Before(a.refreshAt) {
		if usable {
			c.startShared(ctx, "actor", c.refreshActor) // nobody waits for it while the old one is good
			return a.token, nil
		}
		if done, err := c.shared(ctx, "actor", c.refreshActor); !done {
			return "", unsent(Unavailable, "timed out waiting for the actor token")
		} else if err != nil {
			return "", err
		}
		a = c.actor.Load()
	}
	if a.err != nil && !usable {
		return "", a.err
	}
	return a.token, nil
}

func (c *Client) refreshActor(ctx context.Context) error {
	a := *cmp.Or(c.actor.Load(), &actorState{})
	if time.Now().Before(a.refreshAt) {
		return nil // another fetch has just ended
	}
	var token Token
	if token, a.err = c.clientCredentials(ctx); a.err == nil {
		a.token = token.AccessToken
		a.useUntil, a.refreshAt = token.Schedule(time.Now(), time.Time{})
	} else {
		a.refreshAt = time.Now().Add(actorRetry)
	}
	c.actor.Store(&a)
	return nil
}

func (c *Client) clientCredentials(ctx context.Context) (Token, error) {
	meta, err := c.Metadata(ctx)
	if err != nil {
		return Token{}, err
	}
	// The style is always explicit, as x/oauth2 would otherwise repeat a failed request.
	config := clientcredentials.Config{
		TokenURL: meta.TokenEndpoint, Scopes: c.opts.Actor.Scopes,
		AuthStyle: oauth2.AuthStyleInParams, EndpointParams: url.Values{},
	}
	config.ClientSecret, err = c.authenticate(tokenRequest{form: config.EndpointParams, clientID: c.opts.ClientID, auth: c.opts.ClientAuth})
	if err != nil {
		return Token{}, err
	}
	if c.opts.ClientAuth == AuthBasic {
		config.AuthStyle, config.ClientID = oauth2.AuthStyleInHeader, c.opts.ClientID
	}

	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if err == nil {
		return Token{AccessToken: token.AccessToken, Expires: token.Expiry}, nil
	}

	// The library's errors quote the reply, so none is passed on. Nor is a refusal the caller's fault.
	failure := unsent(Unavailable, "the actor token could not be fetched")
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		failure = errorRules{}.refusal(refused.Response.StatusCode, safeCode(refused.ErrorCode, config.EndpointParams))
		if failure.Class == Unavailable {
			failure.RetryAfter = retryAfter(refused.Response.Header)
		} else {
			failure.Class, failure.Reason = Misconfigured, "no actor token; check actor.scopes, clientId and clientSecret"
		}
	}
	return Token{}, failure
}
