package exchange

import (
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
			_, err = o.newAssertionSigner(pem)
			errs.Nest(key, err)
		}
	}
	if o.Certificate.IsSet() && o.ClientAuth != AuthPrivateKeyJWT {
		errs.Add("certificate", "goes with privateKey; for mutual TLS use tls.certFile")
	}
	if o.ClientAssertionType != "" && o.ClientAuth != AuthAssertion {
		errs.Add("clientAssertionType", "goes with clientAssertion; remove it")
	} else if assertionType(o.ClientAssertionType) == "" {
		errs.Add("clientAssertionType", "use jwt-bearer, jwt-spiffe or a URI")
	}
}

// authenticate adds the client's identity to r's form, or else returns the secret to send by Basic.
func (c *Client) authenticate(r tokenRequest, endpoint string) (basicSecret string, err error) {
	secret, key := c.opts.credential(r.auth)
	value, err := secret.Read()
	if err == nil && r.auth == AuthPrivateKeyJWT {
		value, err = c.signAssertion(value, r.clientID, endpoint)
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
		r.form.Set("client_assertion_type", assertionType(c.opts.ClientAssertionType))
		r.form.Set("client_assertion", value)
	}
	if r.clientID != "" {
		r.form.Set("client_id", r.clientID)
	}
	return "", nil
}
