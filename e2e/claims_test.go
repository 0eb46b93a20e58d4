package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func hasHeaders(t *testing.T, result rig.Result, want map[string]string) {
	t.Helper()
	if result.Echo == nil {
		t.Fatalf("it did not arrive: %s", result)
	}
	for name, value := range want {
		if got := result.Echo.Header.Get(name); got != value {
			t.Errorf("want %s: %q, got %q", name, value, got)
		}
	}
}

func TestClaimHeadersReadTheIDTokenOfAnExchangeOnEveryReplica(t *testing.T) {
	r := harness.Cluster(t, rig.Options{
		Provider: idp.Options{AccessClaims: jwt.MapClaims{"kubernetes.io": map[string]string{"namespace": "shop"}}},
		Config: `
providers:
  idp: {preset: kanidm, issuer: "$ISSUER", clientId: app}
routes:
  - name: api
    hosts: 127.0.0.1
    exchange: {scopes: [openid, groups]}
    claimHeaders: {X-Name: preferred_username, X-Team: kubernetes.io.namespace, X-Mail: emial}
`})
	token := r.Provider.CompactToken("billing")
	for range 9 {
		hasHeaders(t, harness.Deliver(t, r, "billing", rig.Call{Token: token}), map[string]string{"X-Name": "billing@idm.test", "X-Team": "shop", "X-Mail": ""})
	}
	if n := r.Provider.ExchangesOf("billing"); n != 1 {
		t.Errorf("it took %d exchanges", n)
	}

	first := r.Bridges()[0]
	doctorAwait(t, first.Process, `"claim":"emial".*preferred_username`)
	if logs := first.Output(); strings.Count(logs, `"claim":`) != 1 || strings.Contains(logs, "billing@") {
		t.Errorf("want the mistyped claim reported once, with no values, in:\n%s", logs)
	}
	if step := harness.Doctor(t, token, "--config", first.ConfigPath).Step(t, "Exchange"); step.Diagnosis != "claim_absent" || !regexp.MustCompile("emial.*preferred_username").MatchString(step.Detail) {
		t.Errorf("doctor said %+v", step)
	}
}

func TestAScopeThatOnlyTheIssuedTokenHasIsStillAskedFor(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: `
providers:
  idp: {issuer: "$ISSUER", clientId: app}
routes:
  - {name: api, hosts: 127.0.0.1, exchange: {scopes: [write]}, validate: {requiredClaims: [email, {scope: write}]}}
`})
	for _, c := range []struct {
		claims    jwt.MapClaims
		status    int
		challenge string
	}{
		{nil, http.StatusUnauthorized, `Bearer scope="write"`},
		{jwt.MapClaims{"sub": "u", "email": "u@test", "scope": "read"}, http.StatusForbidden, `Bearer error="insufficient_scope", scope="write"`},
		{jwt.MapClaims{"sub": "u", "scope": "read"}, http.StatusForbidden, ""},
		{jwt.MapClaims{"sub": "u", "email": "u@test", "scope": "read write"}, http.StatusOK, ""},
	} {
		var call rig.Call
		if c.claims != nil {
			call.Token = r.Provider.JWT(c.claims)
		}
		if result := r.Do(call); result.Status != c.status || result.Header.Get("WWW-Authenticate") != c.challenge {
			t.Errorf("%v: want %d with %q, got %q in %s", c.claims, c.status, c.challenge, result.Header.Get("WWW-Authenticate"), result)
		}
	}
}

func TestASessionsClaimsComeFromItsTokensAndOnlyThenFromUserInfo(t *testing.T) {
	var asked atomic.Int64
	var reply atomic.Value // a status, or a body
	userInfo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		if status, err := strconv.Atoi(fmt.Sprint(reply.Load())); err == nil {
			w.WriteHeader(status)
		}
		fmt.Fprint(w, reply.Load())
	}))
	defer userInfo.Close()
	r := harness.Cluster(t, rig.Options{
		Provider: idp.Options{
			Discovery:    map[string]any{"userinfo_endpoint": userInfo.URL},
			AccessClaims: jwt.MapClaims{"realm_access": map[string][]string{"roles": {"admin"}}, "email": nil},
		},
		Config: wikiConfig + `
  - name: roles
    hosts: 127.0.0.1
    pathPrefix: /roles
    login: {scopes: [write], idTokenHeader: X-Id-Token}
    validate: {requiredClaims: {realm_access.roles: admin, groups: staff@idm.test}}
  - {name: mail, hosts: 127.0.0.1, pathPrefix: /mail, login: {scopes: [email]}, validate: {requiredClaims: email}, claimHeaders: {X-Mail: email}}
  - {name: greeting, hosts: 127.0.0.1, pathPrefix: /greeting, login: {scopes: [email]}, claimHeaders: {X-Mail: email}}
`})
	mail := rig.Call{Target: "/mail"}

	roles := newVisitor(t, r).navigate(rig.Call{Target: "/roles"})
	if hasHeaders(t, roles, nil); asked.Load() != 0 || !strings.HasPrefix(roles.Echo.Header.Get("X-Id-Token"), "eyJ") {
		t.Errorf("want the ID token, and no call for userinfo; got %d calls and %v", asked.Load(), roles.Echo.Header)
	}

	reply.Store("503")
	v, greeting := newVisitor(t, r), rig.Call{Target: "/greeting"}
	hasHeaders(t, v.navigate(greeting), map[string]string{"X-Mail": ""})
	seesPage(t, v.navigate(mail), http.StatusServiceUnavailable, "provider_unavailable")

	reply.Store(`{"sub": "` + idp.User + `", "email": "user@idm.test"}`)
	before := asked.Load()
	harness.Eventually(t, 20*time.Second, func() error { return whyNotArrived(v.fetch(mail)) })
	for _, call := range []rig.Call{mail, mail, mail, greeting, greeting, greeting} {
		hasHeaders(t, v.fetch(call), map[string]string{"X-Mail": "user@idm.test"})
	}
	if n := asked.Load() - before; n != 1 {
		t.Errorf("userinfo was asked for %d times", n)
	}

	for _, unusable := range []string{`{"sub": "another", "email": "another@idm.test"}`, "<html>", "404"} {
		reply.Store(unusable)
		v := newVisitor(t, r)
		seesPage(t, v.navigate(mail), http.StatusBadGateway, "provider_reply_unusable")
		if who := v.fetch(rig.Call{Target: "/_bridge/session"}); who.Status != http.StatusOK {
			t.Errorf("one route's required claim hides who is logged in: %s", who)
		}
	}
	reply.Store("401")
	seesPage(t, newVisitor(t, r).navigate(mail), http.StatusForbidden, "claim_missing")
}

func TestAnEndedSessionLogsInAgainWhileUserInfoIsSlowToFail(t *testing.T) {
	var slow atomic.Bool
	userInfo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if slow.Swap(false) {
			time.Sleep(2 * time.Second)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer userInfo.Close()
	r := harness.Start(t, rig.Options{
		Envoy:    "hold.yaml",
		Provider: idp.Options{Warm: -1, Discovery: map[string]any{"userinfo_endpoint": userInfo.URL}},
		Config: wikiConfig + `
  - {name: team, hosts: 127.0.0.1, pathPrefix: /team, login: {scopes: [read]}, claimHeaders: {X-Team: team}}
`})
	v := newVisitor(t, r)
	v.arrives(rig.Call{Target: "/team"}, v.navigate)
	r.Provider.EndSessions()
	r.Provider.Revoke(idp.User)
	time.Sleep(untilTokenIsNotNew) // by which time userinfo is due

	slow.Store(true)
	seesPage(t, v.navigate(rig.Call{Target: "/both"}), http.StatusUnauthorized, "token_rejected")
	providerSaw(t, r, 2, 0)
}

func TestASessionsClaimHeadersComeFirstFromTheTokenThatTheApplicationGets(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Config:   strings.Replace(wikiConfig, "login: {scopes: [read]}}", "login: {scopes: [read]}, claimHeaders: {X-Role: role}}", 1),
		Provider: idp.Options{AccessClaims: jwt.MapClaims{"role": "access"}, EditIDToken: func(c jwt.MapClaims) { c["role"] = "id" }},
	})
	v := loggedIn(t, r)
	if echo := v.arrives(rig.Call{}, v.fetch).Echo; echo != nil && echo.Header.Get("X-Role") != "access" {
		t.Errorf("X-Role is %q", echo.Header.Get("X-Role"))
	}
}
