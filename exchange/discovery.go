package exchange

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/authzbridge/authzbridge/internal/base/bug"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// fetchTimeout bounds the fetch of a discovery document, a key set or an actor token.
const fetchTimeout = 5 * time.Second

// Metadata is the part of a provider's discovery document that the bridge uses.
type Metadata struct {
	Issuer                string `json:"issuer"`
	TokenEndpoint         string `json:"token_endpoint"`
	AuthorizationEndpoint string `json:"authorization_endpoint"`
	RevocationEndpoint    string `json:"revocation_endpoint"`
	EndSessionEndpoint    string `json:"end_session_endpoint"`
	JWKSURI               string `json:"jwks_uri"`
	UserInfoEndpoint      string `json:"userinfo_endpoint"`
	// CallbackHasIssuer says that every answer to a login names its issuer (RFC 9207).
	CallbackHasIssuer bool `json:"authorization_response_iss_parameter_supported"`
}

// Metadata returns the provider's endpoints. Once they have been discovered it returns at once.
func (c *Client) Metadata(ctx context.Context) (Metadata, error) {
	if meta := c.metadata.Load(); meta != nil {
		return *meta, nil
	}
	done, err := c.shared(ctx, "discovery", c.discover)
	if !done {
		err = unsent(Unavailable, "discovery at %s has not finished", c.opts.Issuer)
	}
	if err != nil {
		return Metadata{}, err
	}
	return *c.metadata.Load(), nil
}

// shared runs fetch once for all who ask at the same time. It runs on if ctx ends first.
func (c *Client) shared(ctx context.Context, key string, fetch func(context.Context) error) (done bool, err error) {
	select {
	case result := <-c.startShared(ctx, key, fetch):
		if result.Err != nil {
			failure := *AsError(result.Err)
			failure.Unspent = true // even after a panic, the request that needed this has not been sent
			return true, &failure
		}
		return true, nil
	case <-ctx.Done():
		return false, nil
	}
}

func (c *Client) startShared(ctx context.Context, key string, fetch func(context.Context) error) <-chan singleflight.Result {
	return c.fetches.DoChan(key, func() (_ any, err error) {
		defer bug.Catch(&err) // singleflight would raise it again where nobody can recover
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		return nil, fetch(ctx)
	})
}

func (c *Client) discover(ctx context.Context) error {
	issuer := strings.TrimSuffix(c.opts.Issuer, "/")
	address := issuer + "/.well-known/openid-configuration"
	reply, err := c.roundTrip(ctx, http.MethodGet, address, nil, "")
	if u, _ := url.Parse(issuer); err == nil && reply.status == http.StatusNotFound { // New has checked it
		// A plain OAuth server has only the document of RFC 8414.
		u.Path = "/.well-known/oauth-authorization-server" + u.Path
		if other, err := c.roundTrip(ctx, http.MethodGet, u.String(), nil, ""); err == nil && other.status == http.StatusOK && json.Valid(other.body) {
			reply = other
		}
	}
	if err != nil {
		failure := AsError(err)
		return unsent(failure.Class, "discovery: %s", failure.Reason)
	}
	if class, _ := statusClass(reply.status, false); class == Unavailable {
		return unsent(Unavailable, "discovery: %s answered %d", address, reply.status)
	}

	var meta Metadata
	if reply.status != http.StatusOK || json.Unmarshal(reply.body, &meta) != nil {
		return unsent(Misconfigured, "discovery: %s answered %d with no document; %s",
			address, reply.status, cmp.Or(c.preset.issuerHint, "check issuer"))
	}
	// OpenID Connect Discovery section 4.3: a document for another issuer must not be used.
	if strings.TrimSuffix(meta.Issuer, "/") != issuer {
		return unsent(Misconfigured, "discovery: the document is for %.200q; check issuer", meta.Issuer).because(fault.IssuerWrong)
	}
	if meta.TokenEndpoint = cmp.Or(c.opts.TokenEndpoint, meta.TokenEndpoint); meta.TokenEndpoint == "" {
		return unsent(Misconfigured, "discovery: the document has no token_endpoint; set tokenEndpoint")
	}
	if err := c.opts.checkURL(meta.TokenEndpoint); err != nil {
		return unsent(Misconfigured, "discovery: the token_endpoint %v", err)
	}
	// An optional endpoint with an unsafe URL is dropped, so that only the feature which needs it fails.
	for _, endpoint := range []*string{&meta.AuthorizationEndpoint, &meta.RevocationEndpoint, &meta.EndSessionEndpoint, &meta.JWKSURI, &meta.UserInfoEndpoint} {
		if address, _, _ := strings.Cut(*endpoint, "#"); c.opts.checkURL(address) != nil {
			*endpoint = ""
		}
	}
	c.metadata.Store(&meta)
	return nil
}
