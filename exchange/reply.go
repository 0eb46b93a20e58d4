package exchange

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

const (
	maxReplyBytes = 1 << 20
	// MaxTokenBytes is the size of the largest token that is accepted, from a caller or a provider.
	MaxTokenBytes     = 32 << 10
	maxChallengeBytes = 2 << 10
)

// Token is what a provider issued.
type Token struct {
	AccessToken  string
	RefreshToken string
	IDToken      string
	// Expires is the sooner of expires_in and the access token's own "exp". Zero means unstated.
	Expires time.Time
}

// readReply goes by the body alone, as providers mislabel JSON, and ignores issued_token_type, as
// they misspell it. It is strict only about what will be put in a header.
func (r errorRules) readReply(status int, body []byte, sent url.Values) (Token, error) {
	var reply claims.Set
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &reply) // if not JSON, it has no fields

	if code := reply.Text("error"); code != "" || status/100 != 2 {
		if other := reply.Text("errorCode"); code == "" && other == "invalid_client" { // Okta's reply to an unknown client
			code = other
		}
		err := r.refusal(errorReply{status, safeCode(code, sent), reply.Text("error_description")})
		if challenge := reply.Text("claims"); err.Class == Rejected && len(challenge) <= maxChallengeBytes {
			err.Challenge = challenge
		}
		return Token{}, err
	}

	unusable := func(reason string) (Token, error) {
		return Token{}, &Error{Class: Unusable, Status: http.StatusOK, Reason: reason}
	}
	var token Token
	_ = json.Unmarshal(reply["access_token"], &token.AccessToken) // if not a string, it stays empty
	switch tokenType := reply.Text("token_type"); {
	case token.AccessToken == "" && len(reply) > 0 && isLoginGrant(sent):
		// Azure AD B2C issues no access token unless the scopes name an API.
		return Token{}, &Error{Class: Unusable, Status: http.StatusOK, Fault: fault.AccessTokenMissing,
			Reason: "the reply has no access_token; add an API's scope to login.scopes, or with Azure AD B2C the client's own id"}
	case token.AccessToken == "":
		return unusable("the reply has no access_token; check tokenEndpoint or issuer")
	case len(token.AccessToken) > MaxTokenBytes:
		return unusable("the access_token is over 32 KiB; ask for fewer scopes or claims")
	case strings.ContainsFunc(token.AccessToken, func(r rune) bool { return r <= ' ' || r > '~' }):
		return unusable("the access_token has characters that cannot go in a header; check exchange.requestedTokenType")
	case strings.EqualFold(tokenType, "dpop"):
		return Token{}, &Error{Class: Unusable, Status: http.StatusOK, Fault: fault.ProofRequired, Reason: bearerOnly}
	case tokenType != "" && !strings.EqualFold(tokenType, "bearer") && !strings.EqualFold(tokenType, "n_a"):
		return unusable("the token_type is not Bearer; check exchange.requestedTokenType")
	}
	token.RefreshToken, token.IDToken = reply.Text("refresh_token"), reply.Text("id_token")

	now := time.Now()
	token.Expires = claims.Of(token.AccessToken).Time("exp")
	if seconds, ok := reply.Number("expires_in"); ok && seconds != 0 {
		const year = 365 * 24 * 3600
		token.Expires = Sooner(token.Expires, now.Add(time.Duration(min(max(seconds, 0), year)*float64(time.Second))))
	}
	if !token.Expires.IsZero() && !token.Expires.After(now) {
		return unusable("the token has already expired; check this machine's clock and the provider's token lifetime")
	}
	return token, nil
}

func isLoginGrant(sent url.Values) bool {
	return sent.Get("grant_type") == "authorization_code" || sent.Get("grant_type") == "refresh_token"
}

// safeCode returns code if it is fit for a log: shaped like an error code, and echoing no secret.
func safeCode(code string, sent url.Values) string {
	if len(code) > 40 || strings.ContainsFunc(code, func(r rune) bool { return (r < 'a' || r > 'z') && r != '_' }) {
		return ""
	}
	if standardCode(code).class != "" {
		return code
	}
	for _, values := range sent {
		if len(values) > 0 && len(values[0]) > 3 && strings.Contains(code, values[0]) {
			return ""
		}
	}
	return code
}
