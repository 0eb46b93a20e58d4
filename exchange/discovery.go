package exchange

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// discoveryDocument is a provider's metadata as it is published.
type discoveryDocument struct {
	Metadata
	// MTLSAliases are the endpoints that ask for a client certificate (RFC 8705 section 5).
	MTLSAliases Metadata `json:"mtls_endpoint_aliases"`
}

// Metadata returns the provider's endpoints. Once they have been discovered it returns at once.
func (c *Client) Metadata(ctx context.Context) (Metadata, error) {
	if meta := c.metadata.Load(); meta != nil {
		return *meta, nil
	}
	done, err := c.shared(ctx, "discovery", c.discover)
	if !done {
		err = unsent(Unavailable, "discovery at %s has not finished", cmp.Or(c.opts.DiscoveryURL, c.opts.Issuer))
	}
	if err != nil {
		return Metadata{}, err
	}
	return *c.metadata.Load(), nil
}

// Known is Metadata without a network call. Until discovery has succeeded it has only what [Options] say.
func (c *Client) Known() Metadata {
	if meta := c.metadata.Load(); meta != nil {
		return *meta
	}
	return *c.opts.withOverrides(Metadata{Issuer: c.opts.Issuer})
}

func (c *Client) discover(ctx context.Context) error {
	document, err := c.fetchDiscovery(ctx)
	if err != nil {
		return err
	}
	// OpenID Connect Discovery section 4.3: a document for another issuer must not be used.
	if strings.TrimSuffix(document.Issuer, "/") != strings.TrimSuffix(c.opts.Issuer, "/") {
		return unsent(Misconfigured, "discovery: the document is for %.200q; %s", document.Issuer, c.otherIssuerRemedy(document.Issuer)).because(fault.IssuerWrong)
	}

	if aliases := document.MTLSAliases; c.opts.CertFile != "" {
		document.TokenEndpoint = cmp.Or(aliases.TokenEndpoint, document.TokenEndpoint)
		document.RevocationEndpoint = cmp.Or(aliases.RevocationEndpoint, document.RevocationEndpoint)
		document.UserInfoEndpoint = cmp.Or(aliases.UserInfoEndpoint, document.UserInfoEndpoint)
	}
	meta := c.opts.withOverrides(document.Metadata)
	switch err := c.opts.checkURL(meta.TokenEndpoint); {
	case c.opts.KeysOnly:
	case meta.TokenEndpoint == "":
		return unsent(Misconfigured, "discovery: the document has no token_endpoint; set tokenEndpoint, or keysOnly if its tokens are only validated")
	case err != nil:
		return unsent(Misconfigured, "discovery: the token_endpoint %v", err)
	}
	c.opts.dropUnsafeEndpoints(meta)
	c.metadata.Store(meta)
	return nil
}

func (c *Client) fetchDiscovery(ctx context.Context) (document discoveryDocument, _ error) {
	issuer := strings.TrimSuffix(c.opts.Issuer, "/")
	address := cmp.Or(c.opts.DiscoveryURL, issuer+"/.well-known/openid-configuration")
	reply, err := c.roundTrip(ctx, http.MethodGet, address, nil, "")
	if err == nil && reply.status == http.StatusNotFound && c.opts.DiscoveryURL == "" {
		// A plain OAuth server has only the document of RFC 8414.
		u, _ := url.Parse(issuer) // New has checked it
		u.Path = "/.well-known/oauth-authorization-server" + u.Path
		if other, err := c.roundTrip(ctx, http.MethodGet, u.String(), nil, ""); err == nil && other.status == http.StatusOK && json.Valid(withoutBOM(other.body)) {
			reply = other
		}
	}
	if err != nil {
		failure := AsError(err)
		return document, unsent(failure.Class, "discovery: %s", failure.Reason).because(failure.Fault)
	}
	if isOutageStatus(reply.status) {
		return document, unsent(Unavailable, "discovery: %s answered %d", address, reply.status)
	}

	if reply.status != http.StatusOK || json.Unmarshal(withoutBOM(reply.body), &document) != nil {
		remedy := cmp.Or(c.preset.issuerHint, "check issuer")
		if c.opts.DiscoveryURL != "" {
			remedy = "check discoveryUrl, which is the document's whole address"
		}
		return document, unsent(Misconfigured, "discovery: %s answered %d with no document; %s", address, reply.status, remedy).because(fault.IssuerWrong)
	}
	return document, nil
}

// otherIssuerRemedy says what to do about a document for the issuer found, which is not the configured one.
func (c *Client) otherIssuerRemedy(found string) string {
	switch {
	case strings.Contains(strings.ToLower(found), "{tenantid}"):
		return "that stands for many tenants, so use the tenant's id in issuer, in place of common or organizations"
	case c.opts.DiscoveryURL != "":
		return "check issuer, and fix the provider's public host name, so that it gives the same issuer at discoveryUrl"
	}
	return "check issuer; if the bridge reaches the provider at another address than its issuer, put that in discoveryUrl"
}

// withoutBOM drops the byte order mark that some servers put before JSON.
func withoutBOM(document []byte) []byte { return bytes.TrimPrefix(document, []byte("\ufeff")) }
