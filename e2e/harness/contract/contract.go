// Package contract is one suite for every gateway: what a client and an application can count on,
// whichever stands between them.
package contract

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// Mode is how a gateway asks the bridge.
type Mode string

// The modes.
const (
	GRPC        Mode = "grpc"
	Hold        Mode = "hold"
	Mixed       Mode = "mixed"
	ForwardAuth Mode = "forward auth"
)

// Gateway stands in front of a rig that was started with Options.
type Gateway struct {
	Rig  *rig.Rig
	Mode Mode
	// Address is where it listens, and Roots are nil unless that is with TLS.
	Address string
	Roots   *x509.CertPool

	// The rest say where a gateway departs from plain Envoy.

	// ListsHosts says that it answers 404 itself for a host that has no route.
	ListsHosts bool
	// Normalizes says that it tidies paths, and refuses a header name that has an underscore.
	Normalizes bool
	// ReplacesLatin1 says that its HTTP check, like any gRPC Check, shows the bridge only UTF-8.
	ReplacesLatin1 bool
	// NoALPN says that it offers no HTTP/2 over TLS.
	NoALPN bool
}

// Run tests all that does not harm the bridge.
func (g Gateway) Run(t *testing.T) {
	g.Rig.App.Override(g.serveApp)
	t.Run("a cold request arrives intact, and is redirected only where the mode says", g.coldRequests)
	t.Run("a cold gRPC call is held, or can be retried", g.grpcCalls)
	t.Run("a cold WebSocket is held, or can be retried", g.webSockets)
	t.Run("a token of 30 KB passes both ways", g.largeTokens)
	t.Run("a public route removes the caller's token unless it keeps it", g.publicRoutes)
	t.Run("X-Forwarded headers cannot choose the route", g.spoofedForwarding)
	t.Run("a client cannot forge a claim or token header", g.spoofedOutputs)
	t.Run("the application gets nothing of the bridge's answer but what is meant for it", g.noStrayHeaders)
	t.Run("no path leads a client to a token", g.tokensStayInside)
	t.Run("each denial reaches the client with its status and code", g.denials)
	t.Run("an overloaded provider is a denial that can be retried", g.overload)
	t.Run("a page on another origin can read the answers of its routes only", g.crossOrigin)
	t.Run("a preflight never brings a credential to the application", g.preflights)
	t.Run("resource metadata is found from a 401 and at its well-known address", g.metadata)
	t.Run("a browser logs in and out, and its session cookie stays at the gateway", g.login)
}

// Origin returns that of a host behind the gateway.
func (g Gateway) Origin(host string) string {
	if g.Roots != nil {
		return "https://" + host
	}
	return "http://" + host
}

// dial leads the suite's hosts to the gateway. Any other address is the provider's, on loopback.
func (g Gateway) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if strings.Contains(address, ".example.com:") {
		address = g.Address
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (g Gateway) transport() *http.Transport {
	return &http.Transport{DialContext: g.dial, TLSClientConfig: &tls.Config{RootCAs: g.Roots}, DisableCompression: true}
}

// Do makes a call through the gateway, to the API's host unless it names another.
func (g Gateway) Do(call rig.Call) rig.Result {
	transport := g.transport()
	defer transport.CloseIdleConnections()
	call.Target, call.Host, call.Transport = g.Origin(cmp.Or(call.Host, APIHost))+cmp.Or(call.Target, "/"), "", transport
	return g.Rig.Do(call)
}

// arrive makes a call that must reach the application, and returns it as it did.
func (g Gateway) arrive(t *testing.T, call rig.Call) *rig.Echo {
	t.Helper()
	result := g.Do(call)
	if result.Echo == nil {
		t.Fatalf("%.100s did not arrive: %s", call.Target, result)
	}
	return result.Echo
}

// deny makes a call that must be refused, and returns the refusal.
func (g Gateway) deny(t *testing.T, call rig.Call, status int, code string) rig.Result {
	t.Helper()
	hits, result := g.Rig.App.Hits(), g.Do(call)
	harness.Denied(t, result, g.relayed(call.Method, status), code)
	if g.Rig.App.Hits() != hits {
		t.Errorf("%.100s reached the application", call.Target)
	}
	return result
}

// holds reports whether a plain request with this method waits for its token.
func (g Gateway) holds(method string) bool {
	if g.Mode == Mixed {
		return !slices.Contains([]string{"", http.MethodGet, http.MethodHead}, method)
	}
	return g.Mode != GRPC
}

// relayed returns the status that stands for the contract's. Envoy's HTTP check would turn a 5xx into
// an empty 403.
func (g Gateway) relayed(method string, status int) int {
	if status >= http.StatusInternalServerError && g.holds(method) && g.Mode != ForwardAuth {
		return http.StatusTooManyRequests
	}
	return status
}

func wantHeader(t *testing.T, header http.Header, name string, want ...string) {
	t.Helper()
	if got := header.Values(name); !slices.Equal(got, want) {
		t.Errorf("%s is %.40q, want %.40q", name, got, want)
	}
}
