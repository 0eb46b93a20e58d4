package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func TestEnvoyReachesListenersThatRequireMutualTLS(t *testing.T) {
	ca := pki.NewCA(t)
	server, gateway := ca.Issue(t, "first"), ca.Issue(t, "gateway")
	secured := func(address string) string {
		return fmt.Sprintf(`{address: %q, tls: {certFile: %s, keyFile: %s, clientCaFile: %s}}`, address, server.CertFile, server.KeyFile, ca.CertFile)
	}
	r := harness.Start(t, rig.Options{
		Config: rig.DefaultConfig + fmt.Sprintf(`listen: {admin: "$ADMIN", grpc: %s, public: %s, http: %s}`, secured("$GRPC"), secured("$PUBLIC"), secured("$HOLD")),
		EditEnvoy: func(yaml string) string {
			return regexp.MustCompile(`  - name: bridge_\w+\n`).ReplaceAllString(yaml, fmt.Sprintf(`${0}    transport_socket:
      name: envoy.transport_sockets.tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        common_tls_context:
          tls_certificates: [{certificate_chain: {filename: %s}, private_key: {filename: %s}}]
          validation_context: {trusted_ca: {filename: %s}}
`, gateway.CertFile, gateway.KeyFile, ca.CertFile))
		},
	})
	harness.Deliver(t, r, "cold", rig.Call{})
	harness.NoDrops(t, r)

	servedBy := func(client ...tls.Certificate) (string, error) {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool(), Certificates: client}, DisableKeepAlives: true}
		resp, err := (&http.Client{Transport: transport}).Get("https://" + r.Bridges()[0].Hold + "/check/")
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		return resp.TLS.PeerCertificates[0].Subject.CommonName, nil
	}
	if _, err := servedBy(); err == nil {
		t.Error("a client with no certificate was served")
	}
	if _, err := servedBy(pki.NewCA(t).Issue(t, "stranger").Certificate); err == nil {
		t.Error("a client of another authority was served")
	}

	// Between the two files the pair does not match, and the old one must go on serving.
	next := ca.Issue(t, "second")
	for _, step := range []struct{ from, to, want string }{{next.CertFile, server.CertFile, "first"}, {next.KeyFile, server.KeyFile, "second"}} {
		harness.Must(t, os.Rename(step.from, step.to))
		if name, err := servedBy(gateway.Certificate); name != step.want {
			t.Errorf("want the %s certificate, got %q (%v)", step.want, name, err)
		}
	}
}

func TestEnvoyReachesTheBridgeOnUnixSocketsEvenAfterACrash(t *testing.T) {
	dir, err := os.MkdirTemp("", "sockets") // t.TempDir is too long for a socket's name
	harness.Must(t, err)
	defer os.RemoveAll(dir)
	r := harness.Start(t, rig.Options{
		Config: rig.DefaultConfig + fmt.Sprintf(`listen: {admin: "$ADMIN", grpc: "unix:%[1]s/9001", public: "unix://%[1]s/8080"}`, dir),
		// With the clusters renamed, the rig leaves their endpoints alone.
		EditEnvoy: func(yaml string) string {
			yaml = regexp.MustCompile(`socket_address: \{address: 127.0.0.1, port_value: (9001|8080)\}`).ReplaceAllString(yaml, "pipe: {path: "+dir+"/$1}")
			return strings.ReplaceAll(yaml, "bridge_", "sidecar_")
		},
	})
	harness.Deliver(t, r, "first", rig.Call{})

	rival, err := r.StartBridge()
	harness.Must(t, err)
	if rival.Wait() == nil || !strings.Contains(rival.Output(), "listen.grpc") {
		t.Errorf("a second replica must not take a live socket, but said: %s", rival.Output())
	}

	r.Bridges()[0].Kill()
	successor, err := r.StartBridge()
	harness.Must(t, errors.Join(err, successor.WaitReady()))
	harness.Deliver(t, r, "second", rig.Call{})
	if info, err := os.Stat(filepath.Join(dir, "9001")); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("want a socket for the owner and the group, got %v (%v)", info, err)
	}
}

func TestOnlyTheHoldListenerAnswersChecksOverHTTP(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	b, token := r.Bridges()[0], r.Provider.APIToken("caller")
	for address, want := range map[string]int{b.Hold: http.StatusOK, b.Public: http.StatusNotFound, b.Admin: http.StatusNotFound} {
		result := r.Do(rig.Call{Target: "http://" + address + "/check/", Token: token})
		if result.Status != want || (result.Header.Get("Authorization") != "") != (address == b.Hold) {
			t.Errorf("%s: want %d, got %s", address, want, result)
		}
	}
}
