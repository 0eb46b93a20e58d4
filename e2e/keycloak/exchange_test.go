package keycloak_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func subjectOf(token string) string { return claims.Of(token).Text("sub") }

func (k *keycloak) testExchange(t *testing.T) {
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, nil)
	person := g.personsTokens(t)

	for user, token := range map[string]string{username: person.AccessToken, "service-account-billing": g.serviceToken(t)} {
		cold := g.deliver(t, token)
		if e := cold.Echo; e.Claim("aud") != "orders" || !strings.Contains(e.Claim("scope"), "orders.read") || e.Header.Get("X-User") != user {
			t.Errorf("%s arrived with aud %q, scope %q and X-User %q", user, e.Claim("aud"), e.Claim("scope"), e.Header.Get("X-User"))
		}
		if roles := cold.Echo.Header.Get("X-Roles"); slices.Contains(strings.Split(roles, ","), "staff") != (user == username) {
			t.Errorf("%s arrived with the roles %q", user, roles)
		}
		for range 3 {
			if warm := g.deliver(t, token); len(cold.Hops) != 3 || len(warm.Hops) != 1 || warm.Echo.Claim("jti") != cold.Echo.Claim("jti") {
				t.Errorf("want one exchange by the slow path for all replicas, got %+v and then %+v", cold.Hops, warm.Hops)
			}
		}
	}

	harness.Denied(t, g.Do(rig.Call{Host: ordersHost, Token: person.IDToken}), http.StatusUnauthorized, "token_rejected")
	harness.Doctor(t, g.serviceToken(t), "--config", g.Bridges()[0].ConfigPath, "--url", g.URL(), "--host", ordersHost).WantHealthy(t)
	harness.NoDrops(t, g.Rig)
	if logs := g.Logs(); strings.Contains(logs, "eyJ") || strings.Contains(logs, g.clientNamed(t, "bridge").Secret) {
		t.Error("the log has a token or the secret")
	}
}

func (k *keycloak) testClientAuthentication(t *testing.T) {
	cert := k.ca.Issue(t, "bridge")
	trustKey := func(t *testing.T, r *realm) {
		r.editBridge(t, fmt.Sprintf(`{"clientAuthenticatorType": "client-jwt", "attributes": {"jwt.credential.certificate": %q}}`,
			base64.StdEncoding.EncodeToString(cert.Leaf.Raw)))
	}
	for name, change := range map[string]setUp{
		"basic": func(*testing.T, *realm) []string { return []string{secretLine, secretLine + "\n    clientAuth: basic"} },
		"post":  func(*testing.T, *realm) []string { return []string{secretLine, secretLine + "\n    clientAuth: post"} },
		"private_key_jwt": func(t *testing.T, r *realm) []string {
			trustKey(t, r)
			return []string{secretLine, "privateKey: {file: " + cert.KeyFile + "}"}
		},
		"assertion": func(t *testing.T, r *realm) []string {
			trustKey(t, r)
			return []string{secretLine, "clientAssertion: {file: " + writeAssertion(t, r, cert) + "}"}
		},
		"mtls": func(t *testing.T, r *realm) []string {
			r.issuer = k.tlsOrigin + "/realms/" + r.name
			r.editBridge(t, `{"clientAuthenticatorType": "client-x509", "attributes": {"x509.subjectdn": "CN=bridge"}}`)
			return []string{secretLine, fmt.Sprintf("tls: {caFile: %s, certFile: %s, keyFile: %s}", k.ca.CertFile, cert.CertFile, cert.KeyFile)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := k.startGateway(t, rig.Options{}, change)
			g.deliver(t, g.serviceToken(t))
		})
	}
}

// writeAssertion stands for a program that signs the bridge's assertions, and returns the file's path.
func writeAssertion(t *testing.T, r *realm, cert *pki.Cert) string {
	assertion, err := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{
		"iss": "bridge", "sub": "bridge", "aud": r.issuer, "jti": rand.Text(), "iat": time.Now().Unix(), "exp": time.Now().Add(time.Minute).Unix(),
	}).SignedString(cert.PrivateKey)
	harness.Must(t, err)
	path := filepath.Join(t.TempDir(), "assertion")
	harness.Must(t, os.WriteFile(path, []byte(assertion), 0o600))
	return path
}

func (k *keycloak) testKeyRotation(t *testing.T) {
	const refetchInterval = 2 * time.Second
	g := k.startGateway(t, rig.Options{}, nil)
	first := g.serviceToken(t)
	g.deliver(t, first)
	firstKeys := g.list(t, "/components?name=rsa-generated")

	// Keycloak signs with a key as soon as it has made it.
	rotate := func(provider, algorithm string) {
		time.Sleep(refetchInterval)
		g.admin(t, http.MethodPost, "/components", fmt.Sprintf(
			`{"name": "next", "providerId": %q, "providerType": "org.keycloak.keys.KeyProvider", "config": {"priority": ["200"]}}`, provider))
		g.admin(t, http.MethodPut, "", fmt.Sprintf(`{"defaultSignatureAlgorithm": %q}`, algorithm))
		token := g.serviceToken(t)
		if header := claims.Segment(token, 0); header.Text("alg") != algorithm || header.Text("kid") == claims.Segment(first, 0).Text("kid") {
			t.Fatalf("Keycloak has not moved to a new %s key", algorithm)
		}
		g.deliver(t, token)
	}
	rotate("rsa-generated", "RS256")
	g.deliver(t, first)

	// The next fetch finds the first key withdrawn, and that ends even a warm token.
	g.admin(t, http.MethodDelete, "/components/"+firstKeys[0].ID, "")
	rotate("ecdsa-generated", "ES256")
	harness.Denied(t, g.Do(rig.Call{Host: ordersHost, Token: first}), http.StatusUnauthorized, "token_rejected")
}
