package exchange

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/internal/base/claims"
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
	// AllowBound accepts a token that "cnf" binds to a key. The bridge checks no proof of that key, so
	// this is only for tokens that come straight from the provider.
	AllowBound bool
}

// Algorithms returns all that [Validation.Algorithms] accepts.
func Algorithms() []string {
	return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
}

// Verifier checks JWTs locally against a provider's public keys.
type Verifier struct {
	client *Client
	keys   *keySet
	wanted *Validation
	parser *jwt.Parser
}

// Verifier checks v. Errors name its fields by their configuration keys.
func (c *Client) Verifier(v Validation) (*Verifier, error) {
	var errs field.Errors
	if c.opts.Issuer == "" && (v.Issuer == "" || v.JWKSURL+c.opts.JWKSURL == "") {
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
	return &Verifier{client: c, keys: c.keySet(v.JWKSURL), wanted: &v, parser: jwt.NewParser(options...)}, nil
}

// Client returns the provider whose keys the verifier uses.
func (v *Verifier) Client() *Client { return v.client }

// Issuers returns the values of "iss" that the verifier accepts, the main one first.
func (v *Verifier) Issuers() []string { return append([]string{v.issuer()}, v.wanted.OtherIssuers...) }

// HasKeys reports whether the key set has once been fetched.
func (v *Verifier) HasKeys() bool { return v.keys.state.Load().keys != nil }

// Warm fetches the key set, unless that has once succeeded.
func (v *Verifier) Warm(ctx context.Context) error {
	if v.HasKeys() || v.client.fetchUnless(ctx, v.keys, v.HasKeys) && v.HasKeys() {
		return nil
	}
	return cmp.Or(v.keys.state.Load().err, ctx.Err())
}

// SameKeySet reports whether other looks for its keys at the same address.
func (v *Verifier) SameKeySet(other *Verifier) bool {
	address := func(v *Verifier) string {
		return cmp.Or(v.keys.url, v.client.opts.JWKSURL, v.client.opts.DiscoveryURL, v.client.opts.Issuer)
	}
	return address(v) == address(other)
}

// KeyProblem returns what is wrong with the key set: why its last fetch failed, or else which of its
// keys cannot be used. It makes no network call.
func (v *Verifier) KeyProblem() error {
	state := v.keys.state.Load()
	return cmp.Or(state.err, state.unusable)
}

// Verify checks token's signature, issuer, audience and times. If no key at hand verifies it, the key
// set is fetched again in the background; done is false if ctx ends before that does.
func (v *Verifier) Verify(ctx context.Context, token string) (done bool, err error) {
	_, done, err = v.Prove(ctx, token)
	return done, err
}

// Proof is what makes it unnecessary to verify a token again. The zero Proof never holds.
type Proof struct {
	verifier *Verifier
	keys     *keyState
	issuer   string
	until    time.Time
}

// Holds reports whether the token would still pass: it has not expired, and the keys and the issuer are as they were.
func (p Proof) Holds() bool {
	return time.Now().Before(p.until) && p.verifier.keys.state.Load() == p.keys && p.verifier.issuer() == p.issuer
}

// Prove is Verify, and returns a proof for a token that passes.
func (v *Verifier) Prove(ctx context.Context, token string) (_ Proof, done bool, err error) {
	// Read before the check, so that a change during it leaves a proof that does not hold.
	proof := Proof{verifier: v, keys: v.keys.state.Load(), issuer: v.issuer()}
	payload, err := v.check(token)
	if errors.Is(err, errNoKey) || errors.Is(err, errBadSignature) {
		if !v.client.refetch(ctx, v.keys) {
			return Proof{}, false, nil
		}
		payload, err = v.check(token)
	}
	if err == nil {
		proof.until = payload.ExpiresAt.Add(v.wanted.Leeway)
		return proof, true, nil
	}
	// With the key set out of reach, an unknown key is not held against the token.
	if failure := v.keys.state.Load().err; failure != nil && errors.Is(err, errNoKey) {
		return Proof{}, true, failure
	}
	return Proof{}, true, v.explain(token, payload, err)
}

var (
	errNoKey        = errors.New("no key fits")
	errBadSignature = errors.New("no key that fits verifies it")
	errCritical     = errors.New("an extension is critical")
	errBound        = errors.New("bound to a key")
)

// verifiedClaims are the claims that a Verifier reads.
type verifiedClaims struct {
	jwt.RegisteredClaims
	Confirmation map[string]json.RawMessage `json:"cnf"`
}

// UnmarshalJSON reads only the exact names. Go would also take a claim "Aud" for "aud".
func (c *verifiedClaims) UnmarshalJSON(payload []byte) error {
	var all claims.Set
	if err := json.Unmarshal(payload, &all); err != nil {
		return err
	}
	maps.DeleteFunc(all, func(name string, _ json.RawMessage) bool {
		return !slices.Contains([]string{"iss", "aud", "exp", "nbf", "cnf"}, name)
	})
	payload, _ = json.Marshal(all) // it was JSON
	type plain verifiedClaims
	return json.Unmarshal(payload, (*plain)(c))
}

// check verifies token with the keys at hand. Its errors may quote the token.
func (v *Verifier) check(token string) (payload verifiedClaims, err error) {
	var candidates jwt.VerificationKeySet
	var idIsKnown bool
	_, err = v.parser.ParseWithClaims(token, &payload, func(t *jwt.Token) (any, error) {
		if t.Header["crit"] != nil {
			return nil, errCritical
		}
		id, _ := t.Header["kid"].(string)
		for _, key := range v.keys.state.Load().keys {
			if key.mayHaveSigned(id, t.Method.Alg()) {
				candidates.Keys = append(candidates.Keys, key.public)
				idIsKnown = idIsKnown || id == "" || id == key.id
			}
		}
		if len(candidates.Keys) == 0 {
			return nil, errNoKey
		}
		return candidates, nil
	})
	switch {
	case errors.Is(err, jwt.ErrTokenSignatureInvalid) && idIsKnown:
		return payload, errBadSignature
	case errors.Is(err, jwt.ErrTokenSignatureInvalid) && len(candidates.Keys) > 0:
		return payload, errNoKey
	case err != nil:
		return payload, err
	case payload.Issuer != v.issuer() && !slices.Contains(v.wanted.OtherIssuers, payload.Issuer):
		return payload, jwt.ErrTokenInvalidIssuer
	case len(payload.Confirmation) > 0 && !v.wanted.AllowBound:
		return payload, errBound
	}
	return payload, nil
}

func (v *Verifier) issuer() string { return cmp.Or(v.wanted.Issuer, v.client.Known().Issuer) }
