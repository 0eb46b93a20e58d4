// Package holding is one suite for every gateway that holds a request while the bridge decides:
// Envoy's HTTP check, and the proxies that use forward auth.
package holding

import (
	"cmp"
	"net/http"
	"slices"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// APIHost exchanges bearer tokens, on every path that has no route of its own.
const APIHost = "api.example.com"

const pageOrigin = "https://page.example.com"

const config = `
publicScheme: http
providers:
  idp: {issuer: "$ISSUER", clientId: app}
  web: {issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
  stranger: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: stranger}
  failing: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app, timeout: 1s}
  impatient: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app, timeout: 300ms}
  narrow: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app, concurrency: 1, queue: 1, timeout: 3s}
routes:
  - name: api
    hosts: [api.example.com]
    exchange: {provider: idp, scopes: [read]}
    claimHeaders: {X-User: sub}
    cors: {allowOrigins: ["` + pageOrigin + `"], allowCredentials: true}
    resourceMetadata: {name: Orders}
  - {name: public, hosts: [api.example.com], pathPrefix: /public, public: true}
  - {name: kept, hosts: [api.example.com], pathPrefix: /kept, public: true, keepAuthorization: true}
  - {name: readable, hosts: [api.example.com], pathPrefix: /readable, methods: [GET], public: true}
  - {name: writable, hosts: [api.example.com], pathPrefix: /readable, methods: [POST], exchange: {provider: idp, scopes: [read]}}
  - name: keyed
    hosts: [api.example.com]
    pathPrefix: /keyed
    exchange: {provider: idp, scopes: [read]}
    credentialHeader: X-Api-Key
    tokenHeader: X-App-Token
    claimHeaders: {X-User: sub}
  - name: admin
    hosts: [api.example.com]
    pathPrefix: /admin
    exchange: {provider: idp, scopes: [read]}
    validate: {audience: [app], requiredClaims: {groups: [admins]}}
  - {name: down, hosts: [faults.example.com], pathPrefix: /down, exchange: {provider: failing, scopes: [down]}}
  - {name: garbled, hosts: [faults.example.com], pathPrefix: /garbled, exchange: {provider: idp, scopes: [garbled]}}
  - {name: slow, hosts: [faults.example.com], pathPrefix: /slow, exchange: {provider: impatient, scopes: [silent]}}
  - {name: busy, hosts: [faults.example.com], pathPrefix: /busy, exchange: {provider: narrow, scopes: [silent]}}
  - {name: stranger, hosts: [faults.example.com], pathPrefix: /stranger, exchange: {provider: stranger, scopes: [read]}}
  - {name: open, hosts: [open.example.com], public: true}
  - {name: wiki, hosts: [127.0.0.1], login: {provider: web}}
`

// Options returns the routes and the provider that the suite needs.
func Options() rig.Options {
	return rig.Options{Config: config, Provider: idp.Options{Intercept: injectFault}}
}

// injectFault takes its orders from the scope, so that each fault has a route.
func injectFault(w http.ResponseWriter, r *http.Request) bool {
	switch r.PostForm.Get("scope") {
	case "down":
		w.WriteHeader(http.StatusServiceUnavailable)
	case "garbled":
		_, _ = w.Write([]byte("<html>")) // the bridge has gone
	case "silent":
		<-r.Context().Done()
	default:
		return false
	}
	return true
}

// Gateway stands in front of a rig that was started with Options.
type Gateway struct {
	Rig *rig.Rig
	// Origin is where it listens, on 127.0.0.1.
	Origin string
	// ForwardAuth is false for Envoy's HTTP check.
	ForwardAuth bool
}

// Run tests all that a shipped file must do with only its ports changed.
func (g Gateway) Run(t *testing.T) {
	t.Run("a cold request arrives intact with no redirect", g.coldRequests)
	t.Run("a token of 30 KB passes both ways", g.largeTokens)
	t.Run("a public route removes the caller's token unless it keeps it", g.publicRoutes)
	t.Run("X-Forwarded headers cannot choose the route", g.spoofedForwarding)
	t.Run("a client's own output headers are removed", g.spoofedOutputs)
	t.Run("no path leads a client to a token", g.tokensStayInside)
	t.Run("each denial reaches the client with its status and code", g.denials)
	t.Run("an overloaded provider is a denial that can be retried", g.overload)
	t.Run("a page on another origin can read the answers", g.crossOrigin)
	t.Run("a preflight never brings a credential to the application", g.preflights)
	t.Run("resource metadata is found from a 401 and at its well-known address", g.metadata)
	t.Run("a browser logs in and out, and its session cookie stays at the gateway", g.login)
}

// Do makes a call through the gateway, to the API's host unless it names another.
func (g Gateway) Do(call rig.Call) rig.Result {
	call.Host, call.Target = cmp.Or(call.Host, APIHost), g.Origin+cmp.Or(call.Target, "/")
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
	harness.Denied(t, result, g.relayed(status), code)
	if g.Rig.App.Hits() != hits {
		t.Errorf("%.100s reached the application", call.Target)
	}
	return result
}

// relayed returns the status that stands for the contract's. Envoy would turn a 5xx into an empty 403.
func (g Gateway) relayed(status int) int {
	if status >= http.StatusInternalServerError && !g.ForwardAuth {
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
