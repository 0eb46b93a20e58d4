package keycloak_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const ordersHost = "api.example.com"

// Lines of the walk-through's configuration that tests replace.
const (
	secretLine   = "clientSecret: {file: /run/secrets/client}"
	validateLine = "validate: {audience: [bridge]}\n"
)

// gateway is Envoy and the bridge, in front of a realm of their own.
type gateway struct {
	*rig.Rig
	*realm
	wiki string
}

// setUp may change the realm before the bridge starts. It returns edits of the configuration, in old and new pairs.
type setUp func(*testing.T, *realm) []string

// startGateway runs the configuration in docs/keycloak.md.
//
// Keycloak and Chromium can starve a small machine for longer than Envoy's 200 ms or a Redis call's
// 100 ms, so both are raised. With no wait, every miss and refresh still takes the redirect.
func (k *keycloak) startGateway(t *testing.T, opts rig.Options, change setUp) *gateway {
	t.Helper()
	g := &gateway{}
	opts.EditEnvoy = patientEnvoy
	opts.Prepare = func(r *rig.Rig) error {
		g.wiki = strings.Replace(r.URL(), "127.0.0.1", "wiki.corp.test", 1)
		g.realm = k.newRealm(t, g.wiki)
		r.Config = regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(read(t, "../../docs/keycloak.md"))[1]
		secret := g.clientNamed(t, "bridge").Secret
		if change != nil {
			r.Config = edit(t, r.Config, change(t, g.realm)...)
		}
		r.Config = strings.NewReplacer(
			"https://id.example.com/realms/corp", g.issuer, secretLine, "clientSecret: "+secret,
			"wiki.example.com", "wiki.corp.test", "tools.example.com", "127.0.0.1",
		).Replace(r.Config) + "publicScheme: http\ncheck: {budget: 5s, wait: 0s}\n"
		if r.Redis != nil {
			r.Config += fmt.Sprintf("redis: {url: \"redis://%s\", timeout: 2s}\n", r.Redis.Address)
		}
		return nil
	}
	g.Rig = harness.Start(t, opts)
	return g
}

func patientEnvoy(yaml string) string {
	return harness.CheckTimeout(5 * time.Second)(yaml)
}

func edit(t *testing.T, config string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(config, pairs[i]) {
			t.Fatalf("the walk-through's configuration has no %q", pairs[i])
		}
		config = strings.Replace(config, pairs[i], pairs[i+1], 1)
	}
	return config
}

// deliver sends token to the route "orders", and checks that the application gets one of its own for the same subject.
func (g *gateway) deliver(t *testing.T, token string) rig.Result {
	t.Helper()
	call := rig.Call{Method: "POST", Host: ordersHost, Target: "/orders?page=2", Token: token, Body: []byte("an order")}
	result := g.Do(call)
	if harness.Intact(t, result, call, subjectOf(token)); result.Echo == nil {
		t.FailNow()
	}
	return result
}

// logIn logs the person in to the wiki with no browser, and returns a way to fetch its pages.
func (g *gateway) logIn(t *testing.T) (visit func(target string) rig.Result) {
	t.Helper()
	jar, err := cookiejar.New(nil)
	harness.Must(t, err)
	send := func(target, mode string) rig.Result {
		return g.Do(rig.Call{
			Host: strings.TrimPrefix(g.wiki, "http://"), Target: target, Jar: jar, NoFollow: mode == "navigate",
			Header: http.Header{"Sec-Fetch-Mode": {mode}},
		})
	}
	callback, err := g.submitLoginForm(send("/", "navigate").Header.Get("Location"))
	harness.Must(t, err)
	if done := send(callback.RequestURI(), "navigate"); done.Code != "login_done" {
		t.Fatalf("the callback got %s", done)
	}
	return func(target string) rig.Result { return send(target, "cors") }
}

// withProviders returns the edits that add providers to the walk-through's, and routes to its own.
func withProviders(providers, routes string) []string {
	return []string{
		"exchange: {audience", "exchange: {provider: corp, audience", "exchange: {audience", "exchange: {provider: corp, audience",
		"login: {", "login: {provider: corp, ", "routes:\n", providers + "\nroutes:\n" + routes + "\n",
	}
}

func (g *gateway) doctor(t *testing.T, token string) harness.DoctorRun {
	t.Helper()
	return harness.Doctor(t, token, "--config", g.Bridges()[0].ConfigPath, "--route", "orders")
}
