package exchange

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/MicahParks/jwkset"

	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// minRSABits is the smallest key that Go verifies with.
const minRSABits = 1024

// signingKey is one key of a provider's key set.
type signingKey struct {
	id string
	// algorithms are those that the key may verify.
	algorithms []string
	public     crypto.PublicKey
}

// mayHaveSigned reports whether a token with this header is worth checking with k. Only two ids that
// differ rule it out, since a provider may leave the id out of its tokens or of its keys.
func (k signingKey) mayHaveSigned(id, algorithm string) bool {
	return (id == "" || k.id == "" || id == k.id) && slices.Contains(k.algorithms, algorithm)
}

// parseKeySet reads an RFC 7517 key set one key at a time, so that a bad key costs only itself.
// unusable describes each key that is meant for signatures and cannot verify them.
func parseKeySet(document []byte) (keys []signingKey, unusable []string) {
	var members []json.RawMessage
	_ = json.Unmarshal(claims.Parse(withoutBOM(document))["keys"], &members) // anything else has no keys
	for i, member := range members {
		jwk := claims.Parse(member)
		if isForEncryption(jwk) {
			continue
		}
		key, err := parseKey(jwk)
		if err == nil {
			keys = append(keys, key)
			continue
		}
		name := strconv.Itoa(i + 1)
		if id := jwk.Text("kid"); id != "" {
			name = fmt.Sprintf("%.64q", id)
		}
		unusable = append(unusable, fmt.Sprintf("key %s %v", name, err))
	}
	return keys, unusable
}

func isForEncryption(jwk claims.Set) bool {
	algorithm, operations := jwk.Text("alg"), jwk.Values("key_ops")
	return jwk.Text("use") == "enc" ||
		jwk.Text("use") == "" && (strings.HasPrefix(algorithm, "RSA-OAEP") || algorithm == "RSA1_5" || strings.HasPrefix(algorithm, "ECDH-")) ||
		len(operations) > 0 && !slices.Contains(operations, "verify") && !slices.Contains(operations, "sign")
}

func parseKey(jwk claims.Set) (key signingKey, err error) {
	key.id = jwk.Text("kid")
	if key.public, err = publicKeyOf(jwk); err != nil {
		return key, err
	}
	if key.algorithms, err = algorithmsOf(key.public); err != nil {
		return key, err
	}
	// An alg that names no algorithm, such as "RSA", limits nothing.
	switch algorithm := jwk.Text("alg"); {
	case slices.Contains(key.algorithms, algorithm):
		key.algorithms = []string{algorithm}
	case slices.Contains(Algorithms(), algorithm):
		return key, fmt.Errorf("is of the wrong type for its alg, %s", algorithm)
	}
	return key, nil
}

// publicKeyOf reads a certificate only if the key has no numbers of its own. Providers publish
// certificates that are empty or that Go refuses, beside numbers that are good.
func publicKeyOf(jwk claims.Set) (crypto.PublicKey, error) {
	// Some write the numbers in the standard base64 alphabet.
	number := func(name string) string { return strings.NewReplacer("+", "-", "/", "_").Replace(jwk.Text(name)) }
	numbers := jwkset.JWKMarshal{
		KTY: jwkset.KTY(jwk.Text("kty")), CRV: jwkset.CRV(jwk.Text("crv")), N: number("n"), E: number("e"), X: number("x"), Y: number("y"),
	}
	if chain := jwk.Values("x5c"); numbers.N == "" && numbers.X == "" && len(chain) > 0 {
		der, _ := base64.StdEncoding.DecodeString(chain[0]) // what does not decode is no certificate
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, errors.New("has only a certificate, which cannot be read")
		}
		return certificate.PublicKey, nil
	}
	if numbers.KTY == jwkset.KtyOct {
		return nil, errors.New("is a shared secret, with which anyone could sign")
	}
	key, err := jwkset.NewJWKFromMarshal(numbers, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
	if err != nil {
		return nil, fmt.Errorf("is malformed, or of a type that is not supported (kty %.16q, crv %.16q)", numbers.KTY, numbers.CRV)
	}
	return key.Key(), nil
}

func algorithmsOf(public crypto.PublicKey) ([]string, error) {
	switch key := public.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() < minRSABits {
			return nil, fmt.Errorf("has %d bits, too few to trust", key.N.BitLen())
		}
		return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}, nil
	case *ecdsa.PublicKey:
		algorithm := map[int]string{256: "ES256", 384: "ES384", 521: "ES512"}[key.Params().BitSize]
		if _, err := key.Bytes(); err != nil || algorithm == "" {
			return nil, errors.New("is not a point on P-256, P-384 or P-521")
		}
		return []string{algorithm}, nil
	case ed25519.PublicKey:
		return []string{"EdDSA"}, nil
	}
	return nil, errors.New("is not an RSA, EC or Ed25519 key")
}
