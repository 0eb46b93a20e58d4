package interop

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

const trackConfig = rig.DefaultConfig + `  - {name: page, hosts: [localhost], pathPrefix: /static, public: true}`

// track is a gateway that speaks one protocol, with an application that records what it receives.
type track struct {
	t        *testing.T
	rig      *rig.Rig
	origin   string
	protocol protocol
	ca       *pki.Cert
	*recorder
}

// startTrack runs a file of deploy/envoy with TLS added, without which most clients speak no HTTP/2.
func startTrack(t *testing.T, file string, p protocol) *track {
	ca := pki.NewCA(t)
	cert := ca.Issue(t, "gateway")
	const grpcService = "envoy_grpc: {cluster_name: bridge_grpc}\n"
	r := harness.Start(t, rig.Options{
		Config: trackConfig, Envoy: file,
		// So long that no stall can bring the token in time for the first Check.
		Provider: idp.Options{Cold: time.Second},
		EditEnvoy: strings.NewReplacer(
			"    - filters:\n", fmt.Sprintf(`    - transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
          common_tls_context:
            alpn_protocols: [%s]
            tls_certificates: [{certificate_chain: {filename: %q}, private_key: {filename: %q}}]
      filters:
`, map[protocol]string{http1: "http/1.1", http2: "h2"}[p], cert.CertFile, cert.KeyFile),
			// The bridge keeps its budget of 200 ms. Only Envoy is patient, so that a JVM starting on
			// the same core cannot turn a redirect into a 403.
			grpcService, grpcService+"                timeout: 10s\n",
		).Replace,
	})
	tr := &track{t: t, rig: r, origin: "https://" + strings.Replace(r.Envoy.Address, "127.0.0.1", "localhost", 1), protocol: p, ca: ca, recorder: newRecorder(r.Dir)}
	r.App.Override(tr.serve)
	harness.Must(t, os.CopyFS(filepath.Join(r.Dir, "static"), os.DirFS("testdata")))
	for _, s := range allShapes() {
		harness.Must(t, os.WriteFile(tr.bodyFile(s), s.body(), 0o600))
	}
	return tr
}

func (tr *track) bodyFile(s shape) string { return filepath.Join(tr.rig.Dir, "static", s.String()) }

func (tr *track) tlsConfig() *tls.Config { return &tls.Config{RootCAs: tr.ca.Pool()} }

// measure sends a cold request, and returns intact or what the client saw in its place.
func (tr *track) measure(c client, s shape) string {
	account := rand.Text()
	outcome, err := tr.attempt(c, s, account)
	if n := tr.rig.Provider.ExchangesOf(account); n != 1 {
		tr.t.Errorf("%s, %s: %d exchanges, want 1 (%s, %v)", c.name, s, n, outcome, err)
	}
	if outcome == intact {
		return outcome
	}
	tr.t.Logf("%s, %s: %s (%.200v)", c.name, s, outcome, err)

	// The retry shows both that the failure left the token warm, and that the cold token was its cause.
	tr.awaitToken(account)
	if again, err := tr.attempt(c, s, account); again != intact || tr.rig.Provider.ExchangesOf(account) != 1 {
		tr.t.Errorf("%s, %s: the retry was not a warm success: %s (%v)", c.name, s, again, err)
	}
	return outcome
}

func (tr *track) wantIntact(c client, s shape) {
	if outcome := tr.measure(c, s); outcome != intact {
		tr.t.Errorf("%s, %s: got %s", c.name, s, outcome)
	}
}

// awaitToken waits in hold mode, which joins the exchange that is under way.
func (tr *track) awaitToken(account string) {
	call := rig.Call{Target: "http://" + tr.rig.Bridges()[0].Hold + "/check/", Host: "localhost", Token: tr.rig.Provider.APIToken(account)}
	if result := tr.rig.Do(call); result.Status != http.StatusOK {
		tr.t.Errorf("the exchange did not finish: %s", result)
	}
}

func (tr *track) attempt(c client, s shape, account string) (string, error) {
	ctx, cancel := context.WithTimeout(tr.t.Context(), time.Minute)
	defer cancel()
	// The path is also a valid name for a gRPC method.
	req := request{shape: s, track: tr, target: "/matrix.Cell/" + rand.Text(), token: tr.rig.Provider.APIToken(account)}
	if !c.grpc {
		req.target += "?q=a%2Fb+c"
	}
	status, err := c.send(ctx, req)
	if ctx.Err() != nil {
		tr.t.Errorf("%s, %s: the client hangs", c.name, s)
	}

	want := arrival{method: s.method(), target: req.target, protocol: tr.protocol, account: account, digest: rig.Digest(s.body())}
	outcome, damage := judge(want, tr.arrivalsAt(req.target), status, err)
	if damage != nil {
		tr.t.Errorf("%s, %s: %v", c.name, s, damage)
	}
	return outcome, err
}
