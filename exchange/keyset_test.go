package exchange

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

// jwkOf returns a public key's JWK, with members added at its start.
func jwkOf(t *testing.T, key crypto.PublicKey, members string) string {
	plain, err := jose.JSONWebKey{Key: key}.MarshalJSON()
	must(t, err)
	return "{" + members + string(plain[1:])
}

func setOf(keys ...string) string { return `{"keys":[` + strings.Join(keys, ",") + `]}` }

func TestAnyKeySetThatAProviderPublishesVerifiesItsTokens(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	cert := pki.NewCA(t)
	ours := func(members string) string { return jwkOf(t, key.Public(), members) }
	modulus := func(encoding *base64.Encoding, leadingZeros int) string {
		return fmt.Sprintf(`{"kty":"RSA","e":"AQAB","n":%q}`, encoding.EncodeToString(append(make([]byte, leadingZeros), key.N.Bytes()...)))
	}

	for name, document := range map[string]string{
		"an empty x5c":                setOf(ours(`"kid":"k","x5c":[""],`)),
		"an x5c that Go refuses":      setOf(ours(`"kid":"k","x5c":["MIIB"],"x5t":"wrong",`)),
		"no kid":                      setOf(ours(``)),
		"one kid for two algorithms":  setOf(ours(`"kid":"k","alg":"PS256",`), ours(`"kid":"k","alg":"RS256",`)),
		"one kid for two keys":        setOf(jwkOf(t, newECKey(t).Public(), `"kid":"k",`), ours(`"kid":"k",`)),
		"an alg that is no algorithm": setOf(ours(`"kid":"k","alg":"RSA",`)),
		"broken keys beside it":       setOf(`null`, `7`, `{"kty":"AKP"}`, `{"kty":"RSA","n":7}`, ours(`"kid":"k",`)),
		"padded standard base64":      setOf(modulus(base64.StdEncoding, 0)),
		"a leading zero":              setOf(modulus(base64.RawURLEncoding, 1)),
		"a byte order mark":           "\ufeff" + setOf(ours(`"kid":"k",`)),
		"only a certificate":          setOf(`{"kty":"EC","x5c":["` + base64.StdEncoding.EncodeToString(cert.Leaf.Raw) + `"]}`),
	} {
		synctest.Test(t, func(t *testing.T) {
			token := sign(t, jwt.SigningMethodRS256, "k", key, nil)
			if name == "only a certificate" {
				token = sign(t, jwt.SigningMethodES256, "k", cert.PrivateKey, nil)
			}
			verifies(t, newVerifier(t, &keyServer{document: document}), name, token, "")
		})
	}
}

func TestAKeyThatCannotBeUsedIsNamedAndOneForEncryptionVerifiesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		good, other := newECKey(t), newECKey(t)
		v := newVerifier(t, &keyServer{document: setOf(
			jwkOf(t, good.Public(), `"kid":"good",`), jwkOf(t, other.Public(), `"kid":"sealing","use":"enc",`), `{"kid":"future","kty":"AKP"}`,
		)})
		verifies(t, v, "the good key", sign(t, jwt.SigningMethodES256, "good", good, nil), "")
		verifies(t, v, "the key for encryption", sign(t, jwt.SigningMethodES256, "sealing", other, nil), Rejected)
		if err := v.KeyProblem(); fault.Of(err) != fault.KeyUnusable || !strings.Contains(err.Error(), `"future"`) || strings.Contains(err.Error(), "sealing") {
			t.Errorf("got %v", err)
		}
	})
}

func TestADocumentWithNoKeyIsAFailedFetch(t *testing.T) {
	for _, document := range []string{`{}`, `{"keys":[]}`, `{"status":"maintenance"}`, `<html>`, `{"keys":[{"kty":"oct","k":"c2VjcmV0"}]}`} {
		synctest.Test(t, func(t *testing.T) {
			key, keys := newECKey(t), &keyServer{document: document}
			v := newVerifier(t, keys)
			if err := v.Warm(t.Context()); fault.Of(err) != fault.KeySetUnusable {
				t.Errorf("%s at the start: got %v", document, err)
			}

			keys.set(func() { keys.document = setOf(jwkOf(t, key.Public(), `"kid":"k",`)) })
			must(t, v.Warm(t.Context()))
			keys.set(func() { keys.document = document })
			time.Sleep(refetchInterval)
			verifies(t, v, document+", and an unknown key", sign(t, jwt.SigningMethodES256, "new", key, nil), Unavailable)
			verifies(t, v, document+", and a known key", sign(t, jwt.SigningMethodES256, "k", key, nil), "")
			if fault.Of(v.KeyProblem()) != fault.KeySetUnusable {
				t.Errorf("%s later: got %v", document, v.KeyProblem())
			}
		})
	}
}

func TestAKeyThatChangesUnderItsIDIsFetchedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := &keyServer{}
		v := newVerifier(t, keys)
		for range 2 {
			key := newECKey(t)
			keys.set(func() { keys.keys = []jose.JSONWebKey{{KeyID: "k", Key: key.Public()}} })
			verifies(t, v, "the current key", sign(t, jwt.SigningMethodES256, "k", key, nil), "")
			time.Sleep(refetchInterval)
		}
	})
}

func TestANewKeyIsNotHeldAgainstATokenWhileAKeySetWithoutIDsIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := &keyServer{keys: []jose.JSONWebKey{{Key: newECKey(t).Public()}}}
		v := newVerifier(t, keys)
		must(t, v.Warm(t.Context()))
		keys.set(func() { keys.down = true })
		time.Sleep(refetchInterval)
		verifies(t, v, "a new key", sign(t, jwt.SigningMethodES256, "new", newECKey(t), nil), Unavailable)
	})
}

func TestOnlyTheKeySetsInUseAreKeptFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := &keyServer{keys: []jose.JSONWebKey{{Key: newECKey(t).Public()}}}
		live := newVerifier(t, keys)
		live.client.KeepKeysOf([]*Verifier{live})
		_, err := live.client.Verifier(Validation{Issuer: "https://id.test", JWKSURL: "https://id.test/of-a-refused-file"})
		must(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), keySetMaxAge*3/2)
		defer cancel()
		if live.client.keepKeysFresh(ctx); keys.fetches != 2 {
			t.Errorf("want one set fetched at the start and once it is old, got %d fetches", keys.fetches)
		}
	})
}

func FuzzKeySet(f *testing.F) {
	f.Add(`{"keys":[{"kty":"OKP","crv":"Ed25519","x":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"},{"kty":"EC","crv":"P-256","x":"AA","y":"AA"}]}`)
	f.Add(`{"keys":[{"kty":"RSA","n":"AQAB","e":"AQAB","x5c":[""]},{"kty":"oct","k":"AA"},{"kty":"OKP","crv":"Ed25519","x":"AA"},null]}`)
	f.Fuzz(func(t *testing.T, document string) {
		keys, _ := parseKeySet([]byte(document))
		for _, key := range keys {
			for _, algorithm := range key.algorithms {
				if jwt.GetSigningMethod(algorithm).Verify("text", []byte("no signature"), key.public) == nil {
					t.Errorf("a key of %s verifies anything", algorithm)
				}
			}
		}
	})
}
