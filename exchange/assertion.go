package exchange

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // x5t is defined as SHA-1, and only names a certificate
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// assertionAudience is what a provider wants as the "aud" of a client assertion.
type assertionAudience int

const (
	audienceTokenEndpoint assertionAudience = iota
	audienceIssuer
	audienceEndpointCalled
)

// assertionType returns the URI for a setting's value, or "" if that is neither a short name nor a URI.
func assertionType(name string) string {
	switch {
	case name == "", name == "jwt-bearer", name == "jwt-spiffe":
		return "urn:ietf:params:oauth:client-assertion-type:" + cmp.Or(name, "jwt-bearer")
	case strings.Contains(name, ":"):
		return name
	}
	return ""
}

// signAssertion makes the JWT of RFC 7523 section 2.2, for a request to endpoint.
func (c *Client) signAssertion(privateKey, clientID, endpoint string) (string, error) {
	signer, err := c.opts.newAssertionSigner(privateKey)
	if err != nil {
		return "", err
	}
	meta, now := c.Known(), time.Now()
	audience := map[assertionAudience]string{audienceIssuer: meta.Issuer, audienceEndpointCalled: endpoint}[c.preset.assertionAudience]
	token := jwt.NewWithClaims(signer.method, jwt.MapClaims{
		"iss": clientID, "sub": clientID, "aud": cmp.Or(c.opts.AssertionAudience, audience, meta.TokenEndpoint), "jti": rand.Text(),
		"iat": now.Unix(), "exp": now.Add(time.Minute).Unix(),
	})
	if c.opts.KeyID != "" {
		token.Header["kid"] = c.opts.KeyID
	}
	if signer.certificate != nil {
		short, long := sha1.Sum(signer.certificate), sha256.Sum256(signer.certificate) //nolint:gosec // as above
		token.Header["x5t"] = base64.RawURLEncoding.EncodeToString(short[:])
		token.Header["x5t#S256"] = base64.RawURLEncoding.EncodeToString(long[:])
	}
	return token.SignedString(signer.key)
}

// assertionSigner is a private key, with its certificate in DER if it has one.
type assertionSigner struct {
	key         crypto.Signer
	method      jwt.SigningMethod
	certificate []byte
}

// newAssertionSigner looks for the key's certificate in o.Certificate, and beside the key itself.
func (o *Options) newAssertionSigner(privateKey string) (signer assertionSigner, err error) {
	certificates, err := o.Certificate.Read()
	if err != nil {
		return signer, fmt.Errorf("certificate: %w", err)
	}
	for _, block := range pemBlocks(privateKey, "PRIVATE KEY") {
		signer.key = parsePrivateKey(pem.EncodeToMemory(block))
	}
	if signer.key == nil {
		return signer, errors.New("is not an unencrypted RSA, EC or Ed25519 private key in PEM")
	}
	algorithms, err := algorithmsOf(signer.key.Public())
	if err != nil {
		return signer, err
	}
	signer.method = jwt.GetSigningMethod(algorithms[0])

	public, _ := signer.key.Public().(interface{ Equal(crypto.PublicKey) bool }) // each of these keys has it
	for _, block := range pemBlocks(cmp.Or(certificates, privateKey), "CERTIFICATE") {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && public.Equal(certificate.PublicKey) {
			signer.certificate = block.Bytes
		}
	}
	if certificates != "" && signer.certificate == nil {
		return signer, errors.New("is not the key of any PEM certificate in certificate")
	}
	return signer, nil
}

// pemBlocks returns the blocks whose type ends in kind.
func pemBlocks(text, kind string) (blocks []*pem.Block) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func parsePrivateKey(block []byte) crypto.Signer {
	if key, err := jwt.ParseRSAPrivateKeyFromPEM(block); err == nil {
		return key
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM(block); err == nil {
		return key
	}
	key, _ := jwt.ParseEdPrivateKeyFromPEM(block) // nil if it is not one
	signer, _ := key.(crypto.Signer)
	return signer
}
