package exchange

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// explain turns an error of check into a rejection that is safe to log. It quotes the token's key id,
// and its issuer and audience once the signature has proved them. The library's own messages can quote
// any part of the token, so none is passed on.
func (v *Verifier) explain(token string, payload verifiedClaims, err error) *Error {
	var reason string
	switch {
	case errors.Is(err, errNoKey):
		reason = v.explainUnknownKey(claims.Segment(token, 0))
	case errors.Is(err, errBadSignature):
		reason = "the token's signature is invalid"
	case errors.Is(err, errCritical):
		reason = "the token's header has crit, and the bridge knows no extension"
	case errors.Is(err, errBound):
		reason = "the token is bound to a key (cnf), so it cannot be used as a bearer token"
	case errors.Is(err, jwt.ErrTokenExpired):
		reason = fmt.Sprintf("the token is expired: its exp was %s ago", time.Since(payload.ExpiresAt.Time).Round(time.Second))
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		reason = fmt.Sprintf("the token is not valid yet: its nbf is %s ahead; check the clocks", time.Until(payload.NotBefore.Time).Round(time.Second))
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		reason = fmt.Sprintf("the token has an invalid issuer: its iss is %.200q, and not %q", payload.Issuer, v.issuer())
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing) && payload.ExpiresAt == nil:
		reason = "the token has no exp"
	case errors.Is(err, jwt.ErrTokenInvalidAudience), errors.Is(err, jwt.ErrTokenRequiredClaimMissing):
		reason = fmt.Sprintf("the token has an invalid audience: its aud is %.200q, which holds none of %q", strings.Join(payload.Audience, " "), v.wanted.Audience)
	default:
		reason = v.explainForm(token, err)
	}
	return unsent(Rejected, "%s", reason).because(fault.TokenInvalid)
}

func (v *Verifier) explainUnknownKey(header claims.Set) string {
	reason := fmt.Sprintf("the token is signed with an unknown key: the key set has none for kid %.64q and %s", header.Text("kid"), header.Text("alg"))
	if unusable := v.keys.state.Load().unusable; unusable != nil {
		reason += "; " + unusable.Error()
	}
	return reason
}

// explainForm is for a token that was refused before any key was tried.
func (v *Verifier) explainForm(token string, err error) string {
	header := claims.Segment(token, 0)
	switch algorithm, parts := header.Text("alg"), strings.Count(token, ".")+1; {
	case token == "":
		return "there is no token"
	case parts == 5:
		return "the token is encrypted (a JWE), and only a signed JWT can be verified"
	case parts != 3:
		return "the token is not a JWT; it may be an opaque one, which only its provider can read"
	case header == nil:
		return "the token is not a JWT: its header is not JSON in base64url"
	case algorithm == "" || strings.EqualFold(algorithm, "none"):
		return "the token is not signed: its alg is none, or absent"
	case slices.Contains([]string{"HS256", "HS384", "HS512"}, algorithm):
		return "the token is signed with " + algorithm + ", which needs a shared secret; have the provider sign with a key pair, as in RS256"
	case !slices.Contains(v.wanted.Algorithms, algorithm):
		return fmt.Sprintf("the token is signed with %.16q, and only %s are allowed", algorithm, strings.Join(v.wanted.Algorithms, " "))
	case claims.Of(token) == nil:
		return "the token is not a JWT: its payload is not JSON in base64url"
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("the token's claim %.40q has the wrong type", strings.TrimPrefix(wrong.Field, "RegisteredClaims."))
	}
	return "the token is not a valid JWT: one of exp, nbf and aud has the wrong type, or a part is not in unpadded base64url"
}
