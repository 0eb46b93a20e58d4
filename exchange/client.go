package exchange

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/authzbridge/authzbridge/exchange/internal/schedule"
	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Client talks to one provider. It is safe for concurrent use.
type Client struct {
	name   string
	opts   Options
	preset preset
	rules  errorRules
	http   *http.Client
	actor  atomic.Pointer[actorState]

	scheduler *schedule.Scheduler
	seed      maphash.Seed // of the digests by which the scheduler tells tokens apart

	metadata atomic.Pointer[Metadata]
	keys     keySets
	fetches  singleflight.Group
	// connectionFailed wakes KeepWarm before its next round is due.
	connectionFailed chan struct{}
}

// New checks opts and returns a client called name. It makes no network call.
func New(name string, opts Options) (*Client, error) {
	var errs field.Errors
	opts.Preset = cmp.Or(opts.Preset, "generic")
	p, ok := presets()[opts.Preset]
	if !ok {
		errs.Add("preset", "use one of %s", strings.Join(Presets(), ", "))
	}
	opts.applyDefaults(p)
	opts.validate(&errs)
	httpClient := newHTTPClient(&opts, &errs)
	if len(errs) > 0 {
		return nil, errs
	}

	c := &Client{
		name:             name,
		opts:             opts,
		preset:           p,
		rules:            errorRules{preset: p.errors, overrides: maps.Clone(opts.Errors)},
		http:             httpClient,
		scheduler:        schedule.New(opts.Concurrency, opts.Queue),
		seed:             maphash.MakeSeed(),
		connectionFailed: make(chan struct{}, 1),
	}
	if opts.Issuer == "" || opts.KeysOnly && opts.JWKSURL != "" {
		c.metadata.Store(opts.withOverrides(Metadata{Issuer: opts.Issuer}))
	}
	return c, nil
}

// Name returns the name given to New.
func (c *Client) Name() string { return c.name }

// ClientID returns the provider's client id.
func (c *Client) ClientID() string { return c.opts.ClientID }

// Issuer returns the configured issuer, or "" if the provider has only a token endpoint.
func (c *Client) Issuer() string { return c.opts.Issuer }

// KeysOnly returns [Options.KeysOnly].
func (c *Client) KeysOnly() bool { return c.opts.KeysOnly }

// Timeout returns [Options.Timeout], which is zero unless it was set.
func (c *Client) Timeout() time.Duration { return c.opts.Timeout }

// Grant sends an OAuth grant other than an exchange, such as a code or a refresh token, as the
// provider's client. It goes ahead of queued exchanges. It is sent at most once, and only to a
// provider that has just answered.
func (c *Client) Grant(ctx context.Context, form url.Values) (Token, error) {
	return c.inTurn(ctx, schedule.Urgent, form.Encode(), func(ctx context.Context) (Token, error) {
		return c.requestToken(ctx, tokenRequest{
			form: maps.Clone(form), clientID: c.opts.ClientID, auth: c.opts.ClientAuth, rules: c.rules.ofOtherGrants(), precious: true,
		})
	})
}

// Revoke revokes a refresh token (RFC 7009). It does nothing if the provider has no such endpoint.
func (c *Client) Revoke(ctx context.Context, refreshToken string) error {
	// It takes no turn: this is another endpoint, and a logout is not tried again after an outage.
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.opts.Timeout, maxTimeout))
	defer cancel()
	meta, err := c.Metadata(ctx)
	if err != nil || meta.RevocationEndpoint == "" {
		return err
	}
	reply, err := c.post(ctx, meta.RevocationEndpoint, tokenRequest{
		form:     url.Values{"token": {refreshToken}, "token_type_hint": {"refresh_token"}},
		clientID: c.opts.ClientID, auth: c.opts.ClientAuth, repeatable: true,
	})
	if err == nil && reply.status/100 != 2 {
		return errorRules{}.refusal(errorReply{status: reply.status})
	}
	return err
}

func (c *Client) requestToken(ctx context.Context, r tokenRequest) (Token, error) {
	meta, err := c.Metadata(ctx)
	if err != nil {
		return Token{}, err
	}
	reply, err := c.post(ctx, meta.TokenEndpoint, r)
	if err != nil {
		return Token{}, err
	}
	defer clear(reply.body)
	token, err := r.rules.readReply(reply.status, reply.body, r.form)
	if e, ok := errors.AsType[*Error](err); ok && e.Class == Unavailable {
		e.RetryAfter = reply.retryAfter
	} else if ok && e.Fault == fault.ClientRefused {
		e.Reason += "; " + c.clientSettings(r.auth)
	}
	return token, err
}

// clientSettings names the settings that identify the client under auth, and no credential that is not sent.
func (c *Client) clientSettings(auth ClientAuth) string {
	switch auth {
	case AuthNone:
		return "check clientId, and whether the client needs credentials, as none were sent"
	case AuthMTLS:
		return "check clientId, tls.certFile and clientAuth"
	}
	_, key := c.opts.credential(auth)
	return "check clientId, " + key + " and clientAuth"
}
