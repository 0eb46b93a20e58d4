package contract

import (
	"net/http"
	"strings"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// The hosts of the suite.
const (
	// APIHost exchanges bearer tokens, on every path that has no route of its own.
	APIHost = "api.example.com"
	// FaultsHost has a route for each way in which a provider fails, such as /down.
	FaultsHost = "faults.example.com"
	// PageHost is public, and its pages may call APIHost.
	PageHost = "page.example.com"
	wikiHost = "wiki.example.com"
)

const config = `
publicScheme: $SCHEME
shutdown: {delay: 1m}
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
    cors: {allowOrigins: ["$SCHEME://page.example.com"], allowCredentials: true}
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
    claimHeaders: {X-User: sub, Remote_User: sub}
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
  - {name: open, hosts: [page.example.com], public: true}
  - {name: wiki, hosts: [wiki.example.com], login: {provider: web}}
`

// Options returns the routes and the provider that the suite needs, behind a gateway that speaks scheme.
func Options(scheme string) rig.Options {
	return rig.Options{Config: strings.ReplaceAll(config, "$SCHEME", scheme), Provider: idp.Options{Intercept: injectFault}}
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
