package exchange

import (
	"context"
	"net/http"

	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// UserInfo returns the JSON object that describes an access token's owner (OpenID Connect Core section
// 5.3), or nil if the provider has no such endpoint. Like [Client.Revoke], it takes no turn in the queue.
func (c *Client) UserInfo(ctx context.Context, accessToken string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	meta, err := c.Metadata(ctx)
	if err != nil || meta.UserInfoEndpoint == "" {
		return nil, err
	}
	reply, err := c.roundTrip(ctx, http.MethodGet, meta.UserInfoEndpoint, http.Header{"Authorization": {"Bearer " + accessToken}}, "")
	if err != nil {
		return nil, err
	}

	document := withoutBOM(reply.body)
	if claims.Parse(document) == nil {
		document = claims.Payload(string(document)) // a signed reply needs no check, as it came straight from the provider
	}
	switch {
	case isOutageStatus(reply.status):
		return nil, &Error{Class: Unavailable, Status: reply.status, Reason: "userinfo: " + cannotServe}
	case reply.status != http.StatusOK || document == nil:
		return nil, &Error{Class: Unusable, Status: reply.status, Reason: "userinfo: the reply has no claims; check login.scopes and userinfoEndpoint"}
	case len(document) > MaxTokenBytes:
		return nil, &Error{Class: Unusable, Status: reply.status, Reason: "userinfo: the reply is over 32 KiB; ask for fewer login.scopes"}
	}
	return document, nil
}
