package exchange

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Validation says which JWTs a Verifier accepts.
type Validation struct {
	// Issuer and JWKSURL default to what discovery finds.
	Issuer, JWKSURL string
	// OtherIssuers are accepted as well, for a provider that spells its issuer in several ways.
	OtherIssuers []string
	// Audience lists the values of which "aud" must hold one. If empty, any will do.
	Audience []string
	// Algorithms default to RS256 and ES256. None can be symmetric.
	Algorithms []string
	// Leeway allows for clock skew in "exp" and "nbf".
	Leeway time.Duration
}

// Algorithms returns all that [Validation.Algorithms] accepts.
func Algorithms() []string {
	return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
}

// Verifier checks JWTs locally against a provider's public keys.
type Verifier struct {
	client *Client
	keys   *keySet
	issuer string
	others []string
	parser *jwt.Parser
}

// Verifier checks v. Errors name its fields by their configuration keys.
func (c *Client) Verifier(v Validation) (*Verifier, error) {
	var errs field.Errors
	if c.opts.Issuer == "" && (v.Issuer == "" || v.JWKSURL == "") {
		errs.Add("", "set issuer and jwksUrl here, or issuer on the provider")
	}
	if v.JWKSURL != "" {
		errs.Nest("jwksUrl", c.opts.checkURL(v.JWKSURL))
	}
	if len(v.Algorithms) == 0 {
		v.Algorithms = []string{"RS256", "ES256"}
	}
	for _, alg := range v.Algorithms {
		if !slices.Contains(Algorithms(), alg) {
			errs.Add("algorithms", "%q cannot be verified with a public key; use any of %s", alg, strings.Join(Algorithms(), " "))
		}
	}
	if len(errs) > 0 {
		return nil, errs
	}

	options := []jwt.ParserOption{jwt.WithValidMethods(v.Algorithms), jwt.WithLeeway(v.Leeway), jwt.WithExpirationRequired()}
	if len(v.Audience) > 0 {
		options = append(options, jwt.WithAudience(v.Audience...))
	}
	return &Verifier{client: c, keys: c.keySet(v.JWKSURL), issuer: v.Issuer, others: v.OtherIssuers, parser: jwt.NewParser(options...)}, nil
}

// Client returns the provider whose keys the verifier uses.
func (v *Verifier) Client() *Client { return v.client }

// Warm fetches the key set, unless that has once succeeded.
func (v *Verifier) Warm(ctx context.Context) error {
	loaded := func() bool { return v.keys.state.Load().keys != nil }
	if loaded() || v.client.fetchUnless(ctx, v.keys, loaded) && loaded() {
		return nil
	}
	return cmp.Or(v.keys.state.Load().err, ctx.Err())
}

// Verify checks token's signature, issuer, audience and times. If its key is unknown, the key set is
// fetched again in the background; done is false if ctx ends before that does.
func (v *Verifier) Verify(ctx context.Context, token string) (done bool, err error) {
	if known, err := v.check(token); known {
		return true, err
	}
	if !v.client.refetch(ctx, v.keys) {
		return false, nil
	}
	if known, err := v.check(token); known {
		return true, err
	}
	// With the key set out of reach, an unknown key is not held against the token.
	return true, cmp.Or(v.keys.state.Load().err, error(unsent(Rejected, "the token is signed with an unknown key")))
}

// check reports known == false if the verdict needs a key, or an issuer, that is not at hand.
func (v *Verifier) check(token string) (known bool, err error) {
	keys, issuer := v.keys.state.Load().keys, v.issuer
	if issuer == "" {
		issuer = v.client.opts.Issuer
		if meta := v.client.metadata.Load(); meta != nil {
			issuer = meta.Issuer
		}
	}

	known = true
	var payload jwt.RegisteredClaims
	_, err = v.parser.ParseWithClaims(token, &payload, func(t *jwt.Token) (key any, err error) {
		if keys == nil {
			err = jwt.ErrTokenUnverifiable
		} else {
			key, err = keys.Keyfunc(t)
		}
		known = err == nil
		return key, err
	})
	if err == nil && payload.Issuer != issuer && !slices.Contains(v.others, payload.Issuer) {
		err = jwt.ErrTokenInvalidIssuer
	}
	if err == nil {
		return true, nil
	}

	// The library's full messages can quote the token, so only its fixed ones are passed on.
	for _, cause := range []error{
		jwt.ErrTokenExpired, jwt.ErrTokenNotValidYet, jwt.ErrTokenInvalidIssuer, jwt.ErrTokenInvalidAudience,
		jwt.ErrTokenRequiredClaimMissing, jwt.ErrTokenSignatureInvalid,
	} {
		if errors.Is(err, cause) {
			return known, unsent(Rejected, "%v", cause)
		}
	}
	return known, unsent(Rejected, "token is not a valid JWT")
}
