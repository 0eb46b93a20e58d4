package exchange

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/fault"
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
	// recheckAt is when a rejected exchange may next have the token replaced.
	recheckAt time.Time
}

const (
	// actorRetry spaces the fetches of the actor token while they fail.
	actorRetry = time.Second
	// actorRecheck spaces the fetches that rejected exchanges cause, as anyone can send a bad token.
	actorRecheck = 5 * time.Second
)

func (c *Client) actorToken(ctx context.Context) (string, error) {
	if !c.opts.Actor.ClientCredentials {
		token, err := c.opts.Actor.Token.Read()
		if err != nil {
			return "", unsent(Misconfigured, "actor.token: %v", err)
		}
		expires := claims.Of(token).Time("exp")
		if !expires.IsZero() && time.Since(expires) > maxSkew && !slices.Contains(c.preset.ignored, "actor_token") {
			return "", unsent(Misconfigured, "actor.token has expired; replace it")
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

// replaceActor is for an exchange that was rejected with the actor token sent. The reply does not say
// which of its two tokens was bad, and the actor's may have been revoked. It returns the token to try
// again with, which is still sent if there is no newer one.
func (c *Client) replaceActor(ctx context.Context, sent string) (string, error) {
	a := c.actor.Load()
	if a.token == sent && !time.Now().Before(a.recheckAt) {
		due := *a
		due.refreshAt, due.recheckAt = time.Time{}, time.Now().Add(actorRecheck)
		c.actor.CompareAndSwap(a, &due) // if it fails, another exchange has done the same, or a fetch has ended
	}
	if done, err := c.shared(ctx, "actor", c.refreshActor); !done {
		return "", unsent(Unavailable, "timed out waiting for the actor token")
	} else if err != nil {
		return "", err
	}
	// If the provider refuses a new one, the rejection is not held against the caller. If it is only busy,
	// the rejection stands, or bad tokens could make it look down.
	if a = c.actor.Load(); a.err != nil && AsError(a.err).Class == Unavailable {
		return a.token, nil
	}
	return a.token, a.err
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
	form := url.Values{"grant_type": {"client_credentials"}}
	if scopes := c.opts.Actor.Scopes; len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
	token, err := c.requestToken(ctx, tokenRequest{form: form, clientID: c.opts.ClientID, auth: c.opts.ClientAuth, repeatable: true})
	if err == nil {
		return token, nil
	}

	// No caller's token was sent, so no refusal is a caller's fault.
	failure := *AsError(err)
	if failure.Status != 0 && (failure.Class == Rejected || failure.Class == Misconfigured) {
		failure.Class, failure.Fault, failure.Challenge = Misconfigured, fault.ActorRefused, ""
		failure.Reason = c.clientSettings(c.opts.ClientAuth) + ", and actor.scopes"
	}
	failure.Reason, failure.Unspent = "no actor token: "+failure.Reason, true
	return Token{}, &failure
}
