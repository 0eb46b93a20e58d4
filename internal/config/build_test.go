package config

import (
	"log/slog"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// No value here is a default, so a key that the builder does not pass on shows as a difference.
const noDefaults = `
keys: [{env: BRIDGE_KEY}]
publicScheme: http
redis: {addresses: [r:1], masterName: m, username: u, password: p, sentinelUsername: su, sentinelPassword: sp, timeout: 1s, tls: {serverName: sn}}
check: {budget: 1s, wait: 2ms, maxWaiting: 3, redirect: 307, giveUpAfter: 4s, maxHeld: 5, trustedProxies: 6, metadata: true}
cache: {maxTTL: 7m, maxSize: 8MiB, staleIfError: true}
readiness: {deadline: 9s, onDeadline: serve}
shutdown: {delay: 10s, timeout: 11s}
log: {level: warn, format: text, audit: true}
providers:
  p:
    preset: keycloak
    issuer: https://id.test
    tokenEndpoint: http://id.test/token
    allowInsecureHttp: true
    clientId: id
    clientAuth: post
    clientSecret: cs
    privateKey: pk
    keyId: kid
    assertionAudience: aa
    clientAssertion: ca
    params: {a: b}
    errors: {code: rejected}
    concurrency: 2
    queue: 3
    timeout: 4s
    optional: true
    actor: {clientCredentials: true, scopes: act, tokenType: jwt}
routes:
  - name: a
    hosts: a.test
    pathPrefix: /p
    methods: PUT
    keepAuthorization: true
    credentialHeader: In
    tokenHeader: Out
    claimHeaders: {User: sub}
    keepWarm: 1m
    exchange: {audience: au, resource: "urn:re", scopes: sc, clientId: other, subjectTokenType: jwt, requestedTokenType: id_token, params: {c: d}}
    login: {scopes: email, idleTimeout: 2m, maxLifetime: 3m}
    validate: {requiredClaims: {groups: staff}}
    cors: {allowOrigins: "https://o.test", allowMethods: PUT, allowHeaders: Ah, exposeHeaders: Eh, allowCredentials: true, maxAge: 4m}
    allow: true
    resourceMetadata: {resource: "https://r.test", authorizationServers: "https://s.test", scopes: ms, name: Name}
`

func TestEachKeyReachesItsOption(t *testing.T) {
	c := mustLoad(t, noDefaults, nil)
	list, secret := func(s string) []string { return []string{s} }, func(s string) exchange.Secret { return exchange.Secret{Value: s} }
	file, doc, err := spec.Decode("", []byte(noDefaults))
	if err != nil {
		t.Fatal(err)
	}
	route, provider := builder{doc: doc}.route("", file.Routes[0], c.Providers), c.Providers["p"]
	target, err := provider.Target(exchange.Params{
		Audience: list("au"), Resource: list("urn:re"), Scopes: list("sc"), ClientID: "other",
		SubjectTokenType: "jwt", RequestedTokenType: "id_token", Extra: url.Values{"c": {"d"}},
	})
	if err != nil {
		t.Fatal(err)
	}

	wantEqual(t, c.Authz, authz.Config{
		Routes: c.Authz.Routes, Keys: c.Authz.Keys, PublicScheme: "http", MaxTTL: 7 * time.Minute, StaleIfError: true,
		Check: authz.CheckConfig{
			Budget: time.Second, Wait: new(2 * time.Millisecond), MaxWaiting: 3, Always307: true,
			GiveUpAfter: 4 * time.Second, MaxHeld: 5, TrustedProxies: 6, Metadata: true,
		},
	})
	wantEqual(t, c.Startup, Startup{
		Listen: c.Listen, CacheSize: 8 << 20, Log: Log{Level: slog.LevelWarn, Text: true, Audit: true},
		Readiness: Readiness{Deadline: 9 * time.Second, ServeOnDeadline: true}, Shutdown: Shutdown{10 * time.Second, 11 * time.Second},
		Redis: &Redis{
			Addresses: list("r:1"), Timeout: time.Second, network: "tcp", masterName: "m", username: "u", sentinelUsername: "su",
			password: secret("p"), sentinelPassword: secret("sp"), tls: &TLSFiles{}, serverName: "sn",
		},
	})
	wantEqual(t, c.Optional, map[string]bool{"p": true})
	wantEqual(t, c.providerOptions["p"], exchange.Options{
		Preset: "keycloak", Issuer: "https://id.test", TokenEndpoint: "http://id.test/token", AllowInsecureHTTP: true,
		ClientID: "id", ClientAuth: exchange.AuthPost, ClientSecret: secret("cs"), PrivateKey: secret("pk"), KeyID: "kid",
		AssertionAudience: "aa", ClientAssertion: secret("ca"), Params: url.Values{"a": {"b"}},
		Errors: map[string]exchange.Class{"code": exchange.Rejected}, Concurrency: 2, Queue: 3, Timeout: 4 * time.Second,
		Actor: &exchange.Actor{ClientCredentials: true, Scopes: list("act"), TokenType: "jwt"},
	})
	wantEqual(t, route, authz.Route{
		Name: "a", Hosts: list("a.test"), PathPrefix: "/p", Methods: list("PUT"), KeepAuthorization: true,
		CredentialHeader: "In", TokenHeader: "Out", ClaimHeaders: map[string]string{"User": "sub"}, KeepWarm: time.Minute, Allow: "true",
		Exchange: target, Verifier: route.Verifier, RequiredClaims: map[string][]string{"groups": {"staff"}},
		Login: &authz.Login{Provider: provider, Scopes: list("email"), IdleTimeout: 2 * time.Minute, MaxLifetime: 3 * time.Minute},
		CORS: &authz.CORS{
			AllowOrigins: list("https://o.test"), AllowMethods: list("PUT"), AllowHeaders: list("Ah"), ExposeHeaders: list("Eh"),
			AllowCredentials: true, MaxAge: 4 * time.Minute,
		},
		Metadata: &authz.ResourceMetadata{Resource: "https://r.test", AuthorizationServers: list("https://s.test"), Scopes: list("ms"), Name: "Name"},
	})
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("want %+v\n got %+v", want, got)
	}
}
