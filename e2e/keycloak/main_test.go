// Package keycloak_test runs docs/keycloak.md against a real Keycloak, behind real Envoy.
package keycloak_test

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func TestMain(m *testing.M) { harness.Main(m) }

// One server takes about a minute to start, so all share it. Each test makes a realm of its own.
func TestKeycloak(t *testing.T) {
	k := startKeycloak(t, "--features=identity-assertion-jwt")
	t.Run("exchanges a person's and a service's token", k.testExchange)
	t.Run("takes each kind of client authentication", k.testClientAuthentication)
	t.Run("rotates its keys with no token refused", k.testKeyRotation)
	t.Run("has each set-up mistake blamed on the right party", k.testMistakes)
	t.Run("ignores the settings that validate warns of", k.testIgnoredSettings)
	t.Run("logs a person in and out in Chromium", k.testLogin)
	t.Run("keeps a session through refreshes that rotate", k.testRefresh)
	t.Run("serves a team's routes for two realms, with rules and an audit", k.testTeams)
	t.Run("chains two realms", k.testChain)
	t.Run("redeems an ID-JAG for a session", k.testIDJAG)
	t.Run("logs a person out of every replica", k.testBackchannelLogout)
	t.Run("has a subject's bearer traffic purged", k.testPurgeSubject)
	t.Run("is found by an MCP client, which steps up for a scope", k.testMCP)
}

// keycloak is a running server. It has the same realms on both of its origins.
type keycloak struct {
	origin, tlsOrigin string
	// ca has signed the server's certificate, and is trusted for clients'.
	ca            *pki.Cert
	client        *http.Client
	adminPassword string
}

func startKeycloak(t *testing.T, args ...string) *keycloak {
	program, err := rig.Tool("kc.sh", "make test-keycloak")
	harness.Must(t, err)
	r, err := rig.Empty()
	harness.Must(t, err)
	t.Cleanup(r.Close)
	plain, err := r.Address()
	harness.Must(t, err)
	secure, err := r.Address()
	harness.Must(t, err)

	k := &keycloak{origin: "http://" + plain, tlsOrigin: "https://" + secure, ca: pki.NewCA(t), adminPassword: rand.Text()}
	k.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: k.ca.Pool()}}}
	cert := k.ca.Issue(t, "keycloak")
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	server, err := r.Run([]string{
		"KC_BOOTSTRAP_ADMIN_USERNAME=admin", "KC_BOOTSTRAP_ADMIN_PASSWORD=" + k.adminPassword,
		"JAVA_OPTS_APPEND=-XX:TieredStopAtLevel=1", // the optimising compiler would take a core for minutes
	}, program, append([]string{"start-dev", "--db=dev-mem", "--cache=local",
		"--http-host=127.0.0.1", "--http-port=" + port(plain), "--https-port=" + port(secure),
		"--https-certificate-file=" + cert.CertFile, "--https-certificate-key-file=" + cert.KeyFile,
		"--https-client-auth=request", "--truststore-paths=" + k.ca.CertFile}, args...)...)
	harness.Must(t, err)

	harness.Must(t, server.WaitUpTo(5*time.Minute, func() error {
		if !strings.Contains(server.Output(), "Listening on") {
			time.Sleep(200 * time.Millisecond)
			return errors.New("it has not started")
		}
		_, err := k.adminToken()
		return err
	}))
	return k
}

func (k *keycloak) adminToken() (string, error) {
	reply, err := k.requestToken(k.origin+"/realms/master", url.Values{
		"grant_type": {"password"}, "client_id": {"admin-cli"}, "username": {"admin"}, "password": {k.adminPassword},
	})
	return reply.AccessToken, err
}
