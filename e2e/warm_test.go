package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const warmConfig = `
providers:
  idp: {issuer: "$ISSUER", clientId: app}
routes:
  - name: api
    hosts: [127.0.0.1]
    validate: {issuer: me, jwksUrl: "$KEYS", audience: app, algorithms: EdDSA, leeway: 0s}
    allow: "claims.sub + '' != '' && request.method != 'DELETE'"
    claimHeaders: {X-User: sub}
  - {name: strict, hosts: 127.0.0.1, pathPrefix: /strict, validate: {issuer: me, jwksUrl: "$KEYS", audience: app, algorithms: EdDSA, requiredClaims: admin}}
  - {name: other, hosts: 127.0.0.1, pathPrefix: /other, validate: {issuer: me, jwksUrl: "$KEYS", audience: other, algorithms: EdDSA}}
  - {name: exchanged, hosts: 127.0.0.1, pathPrefix: /exchanged, validate: {}, exchange: {scopes: read}, claimHeaders: {X-Token: jti}}
`

// A replica verifies a token once. Whatever would have refused it on a later request still must.
func TestAWarmTokenIsRefusedAsSoonAsAColdOneWouldBe(t *testing.T) {
	var key atomic.Pointer[ed25519.PrivateKey]
	rotate := func() {
		_, next, _ := ed25519.GenerateKey(nil) // the default source cannot fail
		key.Store(&next)
	}
	rotate()
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Load().Public()}}})
	}))
	defer keys.Close()
	config := strings.ReplaceAll(warmConfig, "$KEYS", keys.URL)
	r := harness.Start(t, rig.Options{Config: config, Redis: true, Provider: idp.Options{Lifetime: 3 * time.Second}})
	warm := func(subject string, expires time.Time) rig.Call {
		t.Helper()
		token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"iss": "me", "aud": "app", "sub": subject, "exp": expires.Unix()}).SignedString(*key.Load())
		harness.Must(t, err)
		call := rig.Call{Host: "127.0.0.1", Target: "/", Token: token}
		onEachReplica(t, r, call, "")
		if result := r.Do(call); result.Echo == nil || result.Echo.Header.Get("X-User") != subject {
			t.Fatalf("got %s", result)
		}
		return call
	}
	later := time.Now().Add(time.Hour)

	t.Run("a stricter route, and a rule", func(t *testing.T) {
		token := warm("ada", later).Token
		harness.Denied(t, r.Do(rig.Call{Target: "/strict", Token: token}), http.StatusForbidden, "claim_missing")
		harness.Denied(t, r.Do(rig.Call{Target: "/other", Token: token}), http.StatusUnauthorized, "token_rejected")
		harness.Denied(t, r.Do(rig.Call{Method: http.MethodDelete, Token: token}), http.StatusForbidden, "rule_denied")
	})
	t.Run("an expiry", func(t *testing.T) {
		expires := time.Now().Add(3 * time.Second).Truncate(time.Second)
		call := warm("bob", expires)
		time.Sleep(time.Until(expires))
		harness.Denied(t, r.Do(call), http.StatusUnauthorized, "token_rejected")
	})
	t.Run("a revocation", func(t *testing.T) {
		call := warm("eve", later)
		purgeSubject(t, r.Bridges()[0].ConfigPath, "eve")
		onEachReplica(t, r, call, "token_rejected")
	})
	t.Run("a withdrawn key", func(t *testing.T) {
		call := warm("ada", later)
		rotate()
		warm("ada", later) // which has the bridge fetch the keys again
		harness.Denied(t, r.Do(call), http.StatusUnauthorized, "token_rejected")
	})
	t.Run("a new exchanged token", func(t *testing.T) {
		call, seen := rig.Call{Target: "/exchanged", Token: r.Provider.JWT(jwt.MapClaims{"sub": "ada"})}, map[string]bool{}
		harness.Eventually(t, 20*time.Second, func() error {
			echo := r.Do(call).Echo
			if echo == nil || echo.Header.Get("X-Token") != echo.Claim("jti") {
				t.Fatalf("the header is not that of the token beside it: %+v", echo)
			}
			if seen[echo.Claim("jti")] = true; len(seen) < 2 {
				return fmt.Errorf("only %d token so far", len(seen))
			}
			return nil
		})
	})
	t.Run("a reload", func(t *testing.T) {
		call := warm("ada", later)
		harness.Must(t, r.Bridges()[0].WriteConfig(strings.Replace(config, "leeway: 0s", "requiredClaims: admin", 1)))
		onEachReplica(t, r, call, "claim_missing")
	})
}

// A replica reads a session's claims once for each refresh.
func TestAWarmSessionIsJudgedByTheClaimsOfItsLatestToken(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Config:   strings.Replace(wikiConfig, "login: {scopes: [read]}}", `login: {scopes: [read]}, allow: "claims.role == 'staff'"}`, 1),
		Provider: idp.Options{AccessClaims: jwt.MapClaims{"role": "staff"}, Lifetime: 5 * time.Second},
	})
	v := loggedIn(t, r)
	v.arrives(rig.Call{}, v.fetch)

	r.Provider.Set(func(o *idp.Options) { o.AccessClaims = jwt.MapClaims{"role": "guest"} })

	harness.Eventually(t, 20*time.Second, func() error {
		result := v.fetch(rig.Call{})
		if result.Echo != nil && result.Echo.Claim("role") != "staff" {
			t.Fatal("a guest's token reached the application")
		}
		if result.Code != "rule_denied" {
			return fmt.Errorf("got %s", result)
		}
		return nil
	})
}
