package gateways

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

// cluster is a rig as a controller of Gateway API sees it. Its Envoy starts with run.
type cluster struct {
	gateway
	cert *pki.Cert
}

func newCluster(t *testing.T, mode contract.Mode) *cluster {
	r, ca := harness.Start(t, contract.Options("https")), pki.NewCA(t)
	g := contract.Gateway{Rig: r, Mode: mode, Address: freeAddress(t, r), Roots: ca.Pool(), ListsHosts: true, ReplacesLatin1: true}
	return &cluster{gateway{g, ca.CertFile}, ca.Issue(t, "gateway", "*.example.com")}
}

// manifests returns the wiring, after the objects that it refers to.
func (c *cluster) manifests(t *testing.T, name string, flags ...string) string {
	b, encoded := c.Rig.Bridges()[0], func(path string) string { return base64.StdEncoding.EncodeToString([]byte(read(t, path))) }
	return fmt.Sprintf(read(t, "testdata/cluster.yaml"), encoded(c.cert.CertFile), encoded(c.cert.KeyFile), portOf(b.Public), portOf(b.GRPC), portOf(b.Hold)) +
		"---\n" + wiring(t, c.Rig, append(flags, "--gateway", name, "--mode", string(c.Mode), "--app-grpc-port", "81")...)
}

// endpoint returns the address behind a Service port. The bridge's Service has the ports that it listens on.
func (c *cluster) endpoint(port uint32) string {
	if port == 80 || port == 81 {
		return c.Rig.App.Address
	}
	return fmt.Sprint("127.0.0.1:", port)
}
