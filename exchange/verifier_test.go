package exchange

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// keyServer publishes a key set in a bubble, where no real network can go. Each fetch takes a second.
type keyServer struct {
	mu   sync.Mutex
	keys []jose.JSONWebKey
	// document, if set, is sent in place of keys.
	document string
	fetches  int
	down     bool
}

func (k *keyServer) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(time.Second)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fetches++
	w := httptest.NewRecorder()
	if k.down {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	if k.document != "" {
		_, err := w.WriteString(k.document)
		return w.Result(), err
	}
	err := json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: k.keys})
	return w.Result(), err
}

func (k *keyServer) set(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

func newVerifier(t *testing.T, keys *keyServer) *Verifier {
	c := newClient(t, Options{TokenEndpoint: "https://id.test"})
	c.http.Transport = keys
	v, err := c.Verifier(Validation{Issuer: "https://id.test", JWKSURL: "https://id.test/keys", Audience: []string{"a", "b"}, Leeway: time.Minute})
	must(t, err)
	return v
}

func sign(t *testing.T, method jwt.SigningMethod, kid string, key crypto.PrivateKey, changes jwt.MapClaims) string {
	payload := jwt.MapClaims{"iss": "https://id.test", "aud": "b", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(payload, changes)
	token := jwt.NewWithClaims(method, payload)
	token.Header["kid"] = kid
	signed, err := token.SignedString(key)
	must(t, err)
	return signed
}

func verifies(t *testing.T, v *Verifier, what, token string, want Class) {
	t.Helper()
	if done, err := v.Verify(t.Context(), token); !done || classOf(err) != want {
		t.Errorf("%s: want %q, got %t and %v", what, want, done, err)
	}
}

func newECKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	return key
}

func TestAVerifierAcceptsOnlyWhatItWasToldTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ec, shared := newECKey(t), []byte("published by mistake")
		rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
		must(t, err)
		v := newVerifier(t, &keyServer{keys: []jose.JSONWebKey{
			{KeyID: "ec", Key: ec.Public()}, {KeyID: "rsa", Key: rsaKey.Public()}, {KeyID: "oct", Key: shared},
		}})
		es, now := jwt.SigningMethodES256, time.Now().Unix()

		verifies(t, v, "ES256", sign(t, es, "ec", ec, nil), "")
		verifies(t, v, "RS256", sign(t, jwt.SigningMethodRS256, "rsa", rsaKey, nil), "")
		verifies(t, v, "within the leeway", sign(t, es, "ec", ec, jwt.MapClaims{"exp": now - 30}), "")
		for what, token := range map[string]string{
			"past the leeway":      sign(t, es, "ec", ec, jwt.MapClaims{"exp": now - 90}),
			"not yet valid":        sign(t, es, "ec", ec, jwt.MapClaims{"nbf": now + 90}),
			"no expiry":            sign(t, es, "ec", ec, jwt.MapClaims{"exp": nil}),
			"another issuer":       sign(t, es, "ec", ec, jwt.MapClaims{"iss": "https://id.test/"}),
			"another audience":     sign(t, es, "ec", ec, jwt.MapClaims{"aud": "c"}),
			"another key":          sign(t, es, "ec", newECKey(t), nil),
			"an unlisted method":   sign(t, jwt.SigningMethodPS256, "rsa", rsaKey, nil),
			"a symmetric key":      sign(t, jwt.SigningMethodHS256, "oct", shared, nil),
			"no signature":         sign(t, jwt.SigningMethodNone, "ec", jwt.UnsafeAllowNoneSignatureType, nil),
			"something not a JWT ": "opaque",
		} {
			verifies(t, v, what, token, Rejected)
		}
	})
}

func TestAnUnknownKeyIsRefetchedInTheBackgroundAndSparingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, others := newECKey(t), []jose.JSONWebKey{{KeyID: "other", Key: newECKey(t).Public()}}
		keys := &keyServer{keys: others}
		v := newVerifier(t, keys)
		token := func(kid string) string { return sign(t, jwt.SigningMethodES256, kid, key, nil) }

		for range 100 {
			verifies(t, v, "a flood", token(rand.Text()), Rejected)
		}
		keys.set(func() {
			if keys.keys = []jose.JSONWebKey{{KeyID: "new", Key: key.Public()}}; keys.fetches != 1 {
				t.Errorf("the flood cost %d fetches", keys.fetches)
			}
		})

		time.Sleep(refetchInterval)
		budget, cancel := context.WithTimeout(t.Context(), 120*time.Millisecond)
		defer cancel()
		if done, err := v.Verify(budget, token("new")); done {
			t.Errorf("want pending, got %v", err)
		}
		verifies(t, v, "a rotated key", token("new"), "")

		time.Sleep(refetchInterval)
		keys.set(func() { keys.down = true })
		verifies(t, v, "an unknown key in an outage", token("newer"), Unavailable)
		verifies(t, v, "a known key in an outage", token("new"), "")

		time.Sleep(keySetMaxAge)
		keys.set(func() { keys.keys, keys.down = others, false })
		v.client.refreshKeys(t.Context())
		verifies(t, v, "a withdrawn key", token("new"), Rejected)
	})
}

func TestARefusalSaysWhatIsWrongWithTheTokenAndQuotesNoneOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, es := newECKey(t), jwt.SigningMethodES256
		v := newVerifier(t, &keyServer{keys: []jose.JSONWebKey{{KeyID: "ec", Key: key.Public()}}})
		with := func(name string, value any) string {
			return sign(t, es, "ec", key, jwt.MapClaims{"sub": "hunter2", name: value})
		}
		for want, token := range map[string]string{
			"is expired":            with("exp", 1),
			"has no exp":            with("exp", nil),
			"check the clocks":      with("nbf", time.Now().Add(time.Hour).Unix()),
			`iss is "elsewhere"`:    with("iss", "elsewhere"),
			`aud is "c"`:            with("aud", "c"),
			"bound to a key (cnf)":  with("cnf", map[string]string{"jkt": "hunter2"}),
			"has the wrong type":    with("exp", "hunter2"),
			"signature is invalid":  sign(t, es, "ec", newECKey(t), jwt.MapClaims{"iss": "hunter2"}),
			`none for kid "other"`:  sign(t, es, "other", key, nil),
			"signed with HS256":     sign(t, jwt.SigningMethodHS256, "ec", []byte("hunter2"), nil),
			"is not signed":         sign(t, jwt.SigningMethodNone, "ec", jwt.UnsafeAllowNoneSignatureType, nil),
			"is encrypted":          "hunter2.b.c.d.e",
			"may be an opaque":      "hunter2",
			"header is not JSON in": "hunter2.b.c",
		} {
			_, err := v.Verify(t.Context(), token)
			if classOf(err) != Rejected || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("want %q, got %v", want, err)
			}
		}

		verifies(t, v, "a claim that differs from iss only in case", with("iſs", "elsewhere"), "")
		verifies(t, v, "an audience in another case", sign(t, es, "ec", key, jwt.MapClaims{"aud": nil, "AUD": "a"}), Rejected)
		v.wanted.OtherIssuers = []string{"id.test"}
		verifies(t, v, "another spelling of the issuer", with("iss", "id.test"), "")
	})
}
