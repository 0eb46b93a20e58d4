package exchange

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Client talks to one provider. It is safe for concurrent use.
type Client struct {
	name    string
	opts    Options
	preset  preset
	rules   errorRules
	http    *http.Client
	limiter *limiter
	actor   actorCache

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
		rules:            errorRules{errors: map[string]Class{}, statuses: p.statuses, hints: p.hints},
		http:             httpClient,
		limiter:          &limiter{free: opts.Concurrency, capacity: opts.Queue},
		actor:            actorCache{turn: make(chan struct{}, 1)},
		connectionFailed: make(chan struct{}, 1),
	}
	maps.Copy(c.rules.errors, p.errors)
	maps.Copy(c.rules.errors, opts.Errors)
	if opts.Issuer == "" {
		c.metadata.Store(&Metadata{TokenEndpoint: opts.TokenEndpoint})
	}
	return c, nil
}

// Name returns the name given to New.
func (c *Client) Name() string { return c.name }

// ClientID returns the provider's client id.
func (c *Client) ClientID() string { return c.opts.ClientID }

// Issuer returns the configured issuer, or "" if the provider has only a token endpoint.
func (c *Client) Issuer() string { return c.opts.Issuer }

// Saturated reports whether one more request would overflow the queue.
func (c *Client) Saturated() bool { return c.limiter.full() }

// Grant sends an OAuth grant other than an exchange, such as a code or a refresh token, as the
// provider's client. It goes ahead of queued exchanges. It is sent at most once, and only to a
// provider that has just answered.
func (c *Client) Grant(ctx context.Context, form url.Values) (Token, error) {
	return c.requestToken(ctx, tokenRequest{form: maps.Clone(form), clientID: c.opts.ClientID, auth: c.opts.ClientAuth, urgent: true})
}

// Revoke revokes a refresh token (RFC 7009). It does nothing if the provider has no such endpoint.
func (c *Client) Revoke(ctx context.Context, refreshToken string) error {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	meta, err := c.Metadata(ctx)
	if err != nil || meta.RevocationEndpoint == "" {
		return err
	}
	status, _, err := c.post(ctx, meta.RevocationEndpoint, tokenRequest{
		form:     url.Values{"token": {refreshToken}, "token_type_hint": {"refresh_token"}},
		clientID: c.opts.ClientID, auth: c.opts.ClientAuth, urgent: true, repeatable: true,
	})
	if err == nil && status/100 != 2 {
		return errorRules{}.refusal(status, "")
	}
	return err
}

func (c *Client) requestToken(ctx context.Context, r tokenRequest) (Token, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	meta, err := c.Metadata(ctx)
	if err != nil {
		return Token{}, err
	}
	status, body, err := c.post(ctx, meta.TokenEndpoint, r)
	if err != nil {
		return Token{}, err
	}
	defer clear(body)
	return r.rules.readReply(status, body, r.form)
}
