package exchange

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// ClientAuth is how the bridge proves itself to the provider.
type ClientAuth string

// The methods of client authentication.
const (
	AuthNone          ClientAuth = "none"
	AuthBasic         ClientAuth = "basic"
	AuthPost          ClientAuth = "post"
	AuthPrivateKeyJWT ClientAuth = "private_key_jwt"
	AuthAssertion     ClientAuth = "assertion"
	AuthMTLS          ClientAuth = "mtls"
)

// assertionAudience is what a provider wants as the "aud" of a client assertion.
type assertionAudience int

const (
	audienceTokenEndpoint assertionAudience = iota
	audienceIssuer
	audienceEndpointCalled
)

func (o *Options) inferClientAuth(p preset) ClientAuth {
	switch {
	case o.PrivateKey.IsSet():
		return AuthPrivateKeyJWT
	case o.ClientAssertion.IsSet():
		return AuthAssertion
	case o.ClientSecret.IsSet() && p.secretInBody:
		return AuthPost
	case o.ClientSecret.IsSet():
		return AuthBasic
	case o.CertFile != "":
		return AuthMTLS
	}
	return AuthNone
}

// credential returns the secret that the method uses, and its configuration key.
func (o *Options) credential(auth ClientAuth) (Secret, string) {
	switch auth {
	case AuthBasic, AuthPost:
		return o.ClientSecret, "clientSecret"
	case AuthPrivateKeyJWT:
		return o.PrivateKey, "privateKey"
	case AuthAssertion:
		return o.ClientAssertion, "clientAssertion"
	}
	return Secret{}, ""
}

func (o *Options) validateClientAuth(errs *field.Errors) {
	secret, key := o.credential(o.ClientAuth)
	switch {
	case o.ClientAuth == AuthNone:
	case o.ClientAuth == AuthMTLS:
		if o.CertFile == "" {
			errs.Add("clientAuth", "mtls needs tls.certFile and tls.keyFile")
		}
	case key == "":
		errs.Add("clientAuth", "use none, basic, post, private_key_jwt, assertion or mtls")
	case !secret.IsSet():
		errs.Add("clientAuth", "%s needs %s", o.ClientAuth, key)
	case o.ClientAuth == AuthPrivateKeyJWT:
		if pem, err := secret.Read(); err == nil {
			_, err = signAssertion(pem, "", "", "")
			errs.Nest(key, err)
		}
	}
}

// authenticate adds the client's identity to r's form, or else returns the secret to send by Basic.
func (c *Client) authenticate(r tokenRequest) (basicSecret string, err error) {
	secret, key := c.opts.credential(r.auth)
	value, err := secret.Read()
	if err == nil && r.auth == AuthPrivateKeyJWT {
		value, err = signAssertion(value, c.opts.KeyID, r.clientID, c.assertionAudience())
	}
	if err != nil {
		return "", unsent(Misconfigured, "%s: %v", key, err)
	}

	switch r.auth {
	case AuthBasic:
		return value, nil
	case AuthPost:
		r.form.Set("client_secret", value)
	case AuthPrivateKeyJWT, AuthAssertion:
		r.form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		r.form.Set("client_assertion", value)
	}
	if r.clientID != "" {
		r.form.Set("client_id", r.clientID)
	}
	return "", nil
}

func (c *Client) assertionAudience() string {
	if c.opts.AssertionAudience != "" {
		return c.opts.AssertionAudience
	}
	return c.metadata.Load().TokenEndpoint
}

// signAssertion makes the JWT of RFC 7523 section 2.2.
func signAssertion(pem, keyID, clientID, audience string) (string, error) {
	now := time.Now()
	sign := func(method jwt.SigningMethod) *jwt.Token {
		token := jwt.NewWithClaims(method, jwt.MapClaims{
			"iss": clientID, "sub": clientID, "aud": audience, "jti": rand.Text(),
			"iat": now.Unix(), "exp": now.Add(time.Minute).Unix(),
		})
		if keyID != "" {
			token.Header["kid"] = keyID
		}
		return token
	}

	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem)); err == nil {
		return sign(jwt.SigningMethodRS256).SignedString(key)
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(pem)); err == nil {
		for _, method := range []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512} {
			if method.CurveBits == key.Params().BitSize {
				return sign(method).SignedString(key)
			}
		}
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM([]byte(pem)); err == nil {
		return sign(jwt.SigningMethodEdDSA).SignedString(key)
	}
	return "", errors.New("is not an unencrypted RSA, EC or Ed25519 private key in PEM")
}
