package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/doctor"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

const (
	doctorRoute = "\nroutes: [{name: api, hosts: [127.0.0.1], exchange: {scopes: [read]}}]\n"
	// Every miss is redirected, so that the hops do not depend on the machine's speed.
	doctorConfig = rig.DefaultConfig + "check: {wait: 0s}\n"
)

func TestDoctorFollowsAHealthySystemHopByHop(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: doctorConfig, Provider: idp.Options{Warm: time.Second}})
	run := doctorThroughGateway(t, r)
	run.WantHealthy(t)
	run.WantSteps(t, "Configuration", "Bridge", "Bootstrapped", "Servable", "ListenersBound", "ProvidersWarmed",
		"Exchange", "Check", "SlowPath", "Hop 1", "Hop 2", "Hop 3", "Keys", "Keys", "Guarded", "Guarded", "Guarded")
	for _, step := range run.Steps {
		if step.Status != doctor.Passed || step.Resource == "" {
			t.Errorf("want a passed step with its resource, got %+v", step)
		}
	}
	if step := run.Step(t, "Exchange"); step.Milliseconds < 330 || !strings.Contains(step.Detail, "budget of 200 ms: over check.wait") {
		t.Errorf("a 330 ms exchange reads %+v", step)
	}
	if r.App.Hits() != 1 {
		t.Errorf("the application got %d requests, want 1", r.App.Hits())
	}

	text, status := harness.DoctorOutput(t, r.Provider.APIToken("text"), "--config", r.Bridges()[0].ConfigPath, "--url", r.URL()+"/orders?key=private")
	line := regexp.MustCompile(`(?m)^ok +Hop 2 +[\d.]+ m?s +GET \S+/_bridge/exchange: 302 exchange_done`)
	if status != 0 || !line.MatchString(text) || strings.Contains(text, "private") || strings.ContainsAny(text, "?\x1b") {
		t.Errorf("want plain lines with time and resource but no query, got status %d:\n%s", status, text)
	}
}

func TestDoctorPassesHoldMode(t *testing.T) {
	run := doctorThroughGateway(t, harness.Start(t, rig.Options{Envoy: "hold.yaml"}))
	run.WantHealthy(t)
	if hop := run.Step(t, "Hop 1"); !strings.HasPrefix(hop.Detail, "200") {
		t.Errorf("want one hop, got %+v", hop)
	}
}

func TestDoctorNeedsOnlyTheFile(t *testing.T) {
	r := harness.Start(t, rig.Options{Redis: true, Provider: idp.Options{Cold: -1}})
	run := harness.Doctor(t, r.Provider.APIToken("laptop"), "--config", doctorFile(t, r, rig.DefaultConfig+"check: {budget: 5s}"))
	run.WantHealthy(t)
	run.WantSteps(t, "Configuration", "Bridge", "Bootstrapped", "Servable", "Servable", "ListenersBound", "ProvidersWarmed", "Exchange", "Gateway")
	if step := run.Step(t, "Exchange"); r.Provider.ExchangesOf("laptop") != 1 || !strings.Contains(step.Detail, "inside check.wait (4.9 s)") {
		t.Errorf("want one real exchange inside the wait, got %+v", step)
	}
}

func TestDoctorDiagnosesTheGatewaysRules(t *testing.T) {
	const (
		rule      = `(?s)- match: \{path_separated_prefix: /_bridge\}.*?(- match:)`
		exemption = `(?s)typed_per_filter_config:.*?disabled: true`
	)
	for name, c := range map[string]struct{ pattern, replacement, step, diagnosis, remedy string }{
		"no rule for /_bridge/":            {rule, "$1", "SlowPath", "bridge_route_filtered", "Add a rule"},
		"the filter left on it":            {exemption, "", "SlowPath", "bridge_route_filtered", "take the filter off"},
		"an exemption that has no backend": {`cluster: bridge_public`, "cluster: app", "SlowPath", "bridge_route_missing", "Add a rule"},
		"a rewritten path":                 {`( +)cluster: bridge_public`, "$0\n${1}prefix_rewrite: /x", "SlowPath", "bridge_route_broken", "path unchanged"},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.Start(t, rig.Options{Config: doctorConfig, EditEnvoy: func(yaml string) string {
				return regexp.MustCompile(c.pattern).ReplaceAllString(yaml, c.replacement)
			}})
			doctorThroughGateway(t, r).WantFailure(t, "Hop 2", c.diagnosis, c.remedy)
			// The token is warm by now, and the fault must show all the same.
			doctorThroughGateway(t, r).WantFailure(t, c.step, c.diagnosis, c.remedy)
		})
	}
}

func TestDoctorWithholdsTheTokenFromAnUnguardedApplication(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: func(yaml string) string {
		return strings.NewReplacer("path_separated_prefix: /_bridge", "prefix: /", "cluster: bridge_public", "cluster: app").Replace(yaml)
	}})
	r.App.Override(func(_ http.ResponseWriter, req *http.Request) bool {
		if req.Header.Get("Authorization") != "" {
			t.Error("the caller's token reached the application")
		}
		return false
	})
	doctorThroughGateway(t, r).WantFailure(t, "Check", "auth_filter_missing", "Put the authorization filter")
}

func TestDoctorFindsARuleThatSkipsTheBridgeAndStopsThere(t *testing.T) {
	const config = rig.DefaultConfig + `  - {name: admin, hosts: ["*.shop.test"], pathPrefix: /admin, exchange: {provider: idp}}
  - {name: reads, hosts: ["*.shop.test"], pathPrefix: /admin, methods: [OPTIONS], public: true}
  - {name: dav, hosts: ["*"], pathPrefix: /dav, methods: [PROPFIND], exchange: {provider: idp}}
  - {name: rest, hosts: ["*"], public: true}
`
	for want, c := range map[string]struct{ match, arrived string }{
		"GET /admin: 200":                   {"{prefix: /admin}", "GET"},
		"WebSocket /admin: 200":             {"{prefix: /admin, headers: [{name: upgrade, present_match: true}]}", "GET"},
		"PUT /admin/authzbridge.doctor/":    {`{prefix: /admin, headers: [{name: ":method", string_match: {exact: PUT}}]}`, "PUT"},
		"gRPC /admin/authzbridge.doctor/":   {"{prefix: /admin, grpc: {}}", "POST"},
		"PROPFIND /dav/authzbridge.doctor/": {"{prefix: /dav}", "PROPFIND"},
	} {
		t.Run(want, func(t *testing.T) {
			r := harness.Start(t, rig.Options{Config: config, EditEnvoy: strings.NewReplacer("routes:\n", `routes:
              - match: `+c.match+`
                route: {cluster: app}
                typed_per_filter_config: {envoy.filters.http.ext_authz: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, disabled: true}}
`).Replace})
			r.App.Override(func(_ http.ResponseWriter, req *http.Request) bool {
				if req.Method != c.arrived || !strings.HasPrefix(req.Host, "authzbridge-doctor") {
					t.Errorf("the application got %s for %s", req.Method, req.Host)
				}
				return false
			})
			run := harness.Doctor(t, "", "--config", r.Bridges()[0].ConfigPath, "--url", r.URL())
			failed := slices.DeleteFunc(run.Steps, func(s doctor.Step) bool { return s.Status != doctor.Failed })
			if run.ExitStatus != 2 || len(failed) != 1 || failed[0].Diagnosis != "route_open" || !strings.HasPrefix(failed[0].Detail, want) || r.App.Hits() != 1 {
				t.Errorf("got status %d after %d requests at the application, and %+v", run.ExitStatus, r.App.Hits(), failed)
			}
		})
	}
}

func TestDoctorTellsAMissingRuleFromAnOpenOne(t *testing.T) {
	const only = `{prefix: /, headers: [{name: ":method", string_match: {exact: %s}}]}`
	for match, want := range map[string]doctor.Status{
		fmt.Sprintf(only, "GET"): doctor.Passed, fmt.Sprintf(only, "PUT"): doctor.Passed, "{prefix: /elsewhere}": doctor.Warning,
	} {
		r := harness.Start(t, rig.Options{EditEnvoy: strings.NewReplacer("{prefix: /}", match, "upgrade_configs: [{upgrade_type: websocket}]", "").Replace})
		if step := harness.Doctor(t, "", "--config", r.Bridges()[0].ConfigPath, "--url", r.URL()).Step(t, "Guarded"); step.Status != want {
			t.Errorf("with a rule for %s, got %+v", match, step)
		}
	}
}

func TestDoctorRecognisesTheGatewaysOwnEmpty403(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	args := []string{"--config", doctorFile(t, r, rig.DefaultConfig), "--url", r.URL(), "--timeout", "2s"}

	r.Bridges()[0].Signal(syscall.SIGSTOP)
	late := harness.Doctor(t, "", args...)
	if late.WantFailure(t, "Check", "gateway_empty_403", "more CPU"); late.Step(t, "Check").Milliseconds < 190 {
		t.Errorf("a late bridge takes the whole budget: %+v", late.Steps)
	}
	harness.Must(t, r.Route())
	absent := harness.Doctor(t, "", args...)
	absent.WantFailure(t, "Check", "gateway_empty_403", "listen.grpc")
	absent.WantFailure(t, "SlowPath", "bridge_route_broken", "ready replicas")
}

func TestDoctorTellsTheApplicationsFaultsFromTheGateways(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	doctorThroughGateway(t, r).WantHealthy(t)
	for status, diagnosis := range map[int]string{http.StatusForbidden: "application_refused", http.StatusBadGateway: "application_down"} {
		r.App.Override(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(status); return true })
		doctorThroughGateway(t, r).WantFailure(t, "Hop 1", diagnosis, "application")
	}
}

func TestDoctorExplainsTheBridgesDenials(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: `providers: {idp: {issuer: "$ISSUER", clientId: app}}
routes: [{name: api, hosts: [127.0.0.1], exchange: {scopes: [read]}, validate: {audience: [app], requiredClaims: {scope: [orders]}}}]`})
	token := r.Provider.JWT(map[string]any{"sub": "doctor", "aud": "app", "scope": "other"})
	run := harness.Doctor(t, token, "--config", r.Bridges()[0].ConfigPath, "--url", r.URL())
	if !slices.ContainsFunc(run.Steps, func(s doctor.Step) bool { return s.Diagnosis == "claim_missing" }) {
		t.Errorf("want claim_missing at some hop, got %+v", run.Steps)
	}
	doctorThroughGateway(t, r, "--host", "other.example.com").WantFailure(t, "Check", "route_unknown", "hosts")
	doctorThroughGateway(t, r, "--url", r.URL()+"/%2e%2e/").WantFailure(t, "Check", "bridge_denied", "denials.md")
}

func TestDoctorComparesTheReplicasKeys(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: doctorConfig})
	first, oldKey, newKey := r.Bridges()[0], r.Key, rig.NewKey()
	beside := func(keys string) *rig.Bridge {
		r.Config = doctorConfig + "keys: [" + keys + "]"
		b, err := r.StartBridge()
		harness.Must(t, err)
		harness.Must(t, b.WaitReady())
		harness.Must(t, r.Route(first, b))
		return b
	}

	run := harness.Doctor(t, "", "--config", doctorFile(t, r, doctorConfig+"keys: ["+newKey+"]"), "--url", r.URL())
	if run.WantHealthy(t); run.Step(t, "Keys").Diagnosis != "key_not_deployed" {
		t.Errorf("a file with a key of its own: %+v", run.Steps)
	}
	run = harness.Doctor(t, "", "--config", beside(oldKey+", "+newKey).ConfigPath, "--url", r.URL())
	if run.WantHealthy(t); run.Step(t, "Keys").Diagnosis != "rotation_unfinished" {
		t.Errorf("halfway through adding a key: %+v", run.Steps)
	}
	beside(newKey)
	harness.Doctor(t, "", "--config", first.ConfigPath, "--url", r.URL()).WantFailure(t, "Keys", "keys_differ", "same keys")
}

func TestDoctorFindsReplicasThatEachMadeTheirOwnKey(t *testing.T) {
	r := harness.Start(t, rig.Options{Replicas: 2, Config: doctorConfig + "keys: []"})
	doctorThroughGateway(t, r).WantFailure(t, "Keys", "keys_differ", "makes its own")
}

func TestDoctorDiagnosesTheProvidersSettings(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	const kanidm = `providers: {idp: {preset: kanidm, issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}}
routes:
  - {name: api, hosts: [127.0.0.1], exchange: {scopes: [read]}}
  - {name: wiki, hosts: [wiki.example.com], login: {scopes: [openid]}}`
	token := r.Provider.APIToken("doctor")
	harness.Doctor(t, token, "--config", doctorFile(t, r, kanidm)).WantHealthy(t)
	harness.Doctor(t, token+"x", "--config", doctorFile(t, r, kanidm)).WantFailure(t, "Exchange", "token_rejected", "current token")

	root := strings.TrimSuffix(r.Provider.TokenEndpoint(), "/oauth2/token")
	for name, c := range map[string]struct{ right, wrong, step, diagnosis, remedy string }{
		"a wrong secret":                    {idp.ClientSecret, "s3cret-of-old", "Login", "client_refused", "clientSecret"},
		"a missing scope":                   {"[read]", "[read, admin]", "Exchange", "scope_missing", "grant the token's account"},
		"an issuer without its client path": {"$ISSUER", root, "ProvidersWarmed", "issuer_wrong", "/oauth2/openid/CLIENT_ID"},
		"a mistyped key":                    {"clientId", "clientID0", "Configuration", "config_invalid", "Mend each line"},
	} {
		t.Run(name, func(t *testing.T) {
			file := doctorFile(t, r, strings.Replace(kanidm, c.right, c.wrong, 1))
			harness.Doctor(t, token, "--config", file).WantFailure(t, c.step, c.diagnosis, c.remedy)
		})
	}
	for scope, diagnosis := range map[string]string{"[admin]": "access_denied", "[read], audience: [other]": "provider_misconfigured"} {
		file := doctorFile(t, r, strings.Replace(rig.DefaultConfig, "[read]", scope, 1))
		harness.Doctor(t, token, "--config", file).WantFailure(t, "Exchange", diagnosis, "")
	}
	file := doctorFile(t, r, strings.Replace(rig.DefaultConfig, "$TOKEN_ENDPOINT", root+"/token", 1))
	harness.Doctor(t, token, "--config", file).WantFailure(t, "Exchange", "provider_reply_unusable", "setting")
}

func TestDoctorFindsAWrongSecretAtARealProvider(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	provider, err := idp.NewZitadel(0)
	harness.Must(t, err)
	defer provider.Stop()
	token, err := provider.ServiceToken(t.Context())
	harness.Must(t, err)
	with := func(secret string) harness.DoctorRun {
		return harness.Doctor(t, token, "--config", doctorFile(t, r, `providers: {idp: {preset: zitadel, issuer: "`+provider.Issuer+
			`", clientId: app, clientSecret: "`+secret+`"}}`+doctorRoute))
	}
	with(idp.ClientSecret).WantHealthy(t)
	with("s3cret-of-old").WantFailure(t, "Exchange", "client_refused", "clientSecret")
}

func TestDoctorFindsAnUntrustedCA(t *testing.T) {
	ca := pki.NewCA(t)
	r := harness.Start(t, rig.Options{Unready: true, Provider: idp.Options{
		TLS: &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "idp").Certificate}},
	}})
	bridge := r.Bridges()[0]
	harness.Must(t, bridge.WaitFor(func() error { _, err := bridge.Readiness(); return err }))
	for _, file := range []string{bridge.ConfigPath, doctorFile(t, r, rig.DefaultConfig)} {
		harness.Doctor(t, "", "--config", file).WantFailure(t, "ProvidersWarmed", "certificate_untrusted", "tls.caFile")
	}
	mended := strings.Replace(rig.DefaultConfig, "clientId: app", "clientId: app, tls: {caFile: "+ca.CertFile+"}", 1)
	harness.Doctor(t, r.Provider.APIToken("doctor"), "--config", doctorFile(t, r, mended)).WantHealthy(t)
}

func TestDoctorSaysWhatAPendingStepWaitsFor(t *testing.T) {
	r := harness.Start(t, rig.Options{Unready: true, Prepare: func(r *rig.Rig) error { r.Provider.Stop(); return nil }})
	bridge := r.Bridges()[0]
	harness.Must(t, bridge.WaitFor(func() error { _, err := bridge.Readiness(); return err }))
	harness.Doctor(t, "", "--config", bridge.ConfigPath, "--timeout", "1s").WantFailure(t, "ProvidersWarmed", "provider_unreachable", "DNS")

	var waiting []*rig.Process
	for _, file := range []string{bridge.ConfigPath, doctorFile(t, r, rig.DefaultConfig)} {
		p, err := r.Run(nil, harness.Binary(), "doctor", "--config", file, "--timeout", "1m")
		harness.Must(t, err)
		waiting = append(waiting, p)
	}
	for _, p := range waiting {
		doctorAwait(t, p, `(?m)^wait +ProvidersWarmed .* waiting for provider idp: .*connection refused`)
	}
	harness.Must(t, r.Provider.Start())
	for _, p := range waiting {
		if err := p.Wait(); err != nil {
			t.Errorf("once the provider is up: %v\n%s", err, p.Output())
		}
	}
}

func TestDoctorDiagnosesRedis(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	redis, err := r.StartRedis("redis-server", "--requirepass", "s3cret-of-redis")
	harness.Must(t, err)
	file := doctorFile(t, r, rig.DefaultConfig+`redis: {url: "redis://:s3cret-of-old@`+redis.Address+`"}`)
	harness.Doctor(t, "", "--config", file).WantFailure(t, "Servable", "redis_refused", "redis.password")
	redis.Kill()
	harness.Doctor(t, "", "--config", file, "--timeout", "1s").WantFailure(t, "Servable", "redis_unreachable", "redis.url")
}

func TestDoctorReadsARunningBridgesOwnTroubles(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "shutdown: {delay: 1m}"})
	bridge := r.Bridges()[0]
	args := []string{"--config", doctorFile(t, r, rig.DefaultConfig), "--admin", "http://" + bridge.Admin}

	harness.Must(t, bridge.WriteConfig("routes: []"))
	doctorAwait(t, bridge.Process, "Bootstrapped.*degraded")
	harness.Doctor(t, "", args...).WantFailure(t, "Bootstrapped", "reload_not_applied", "Mend the file")
	bridge.Signal(syscall.SIGTERM)
	doctorAwait(t, bridge.Process, `"ready":false`)
	harness.Doctor(t, "", args...).WantFailure(t, "Bridge", "bridge_draining", "replaces it")
	bridge.Kill()
	harness.Doctor(t, "", args...).WantFailure(t, "Bridge", "bridge_unreachable", "listen.admin")
}

func TestDoctorReachesAnAdminListenerOnASocketWithMutualTLS(t *testing.T) {
	ca := pki.NewCA(t)
	cert := ca.Issue(t, "bridge")
	r := harness.Start(t, rig.Options{Unready: true, Prepare: func(r *rig.Rig) error {
		r.Config += `listen: {grpc: "$GRPC", public: "$PUBLIC", admin: {address: "unix:` + r.Dir + `/admin.sock", ` +
			`tls: {certFile: ` + cert.CertFile + `, keyFile: ` + cert.KeyFile + `, clientCaFile: ` + ca.CertFile + `}}}`
		return nil
	}})
	bridge := r.Bridges()[0]
	doctorAwait(t, bridge.Process, `"ready":true`)
	if step := harness.Doctor(t, "", "--config", bridge.ConfigPath).Step(t, "Bridge"); step.Status != doctor.Passed {
		t.Errorf("the running bridge was not found: %+v", step)
	}
}

func TestDoctorKeepsTheTokenOnItsOrigin(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: doctorConfig})
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another origin was followed") }))
	defer elsewhere.Close()

	// A TLS terminator in front of the gateway, which can rewrite Location.
	var location atomic.Pointer[string]
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.Envoy.Address})
	proxy.ModifyResponse = func(resp *http.Response) error {
		if to := location.Load(); to != nil && resp.Request.Header.Get("Authorization") != "" {
			resp.StatusCode = http.StatusFound
			resp.Header.Set("Authzbridge-Code", "exchange_pending")
			resp.Header.Set("Location", *to)
		}
		return nil
	}
	front := httptest.NewUnstartedServer(proxy)
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	caFile := filepath.Join(r.Dir, "front.pem")
	harness.Must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))

	doctorThroughGateway(t, r, "--url", front.URL).WantFailure(t, "Check", "gateway_untrusted", "--ca-file")
	args := []string{"--url", front.URL, "--ca-file", caFile}
	doctorThroughGateway(t, r, args...).WantHealthy(t)
	for _, to := range []string{elsewhere.URL, "//" + elsewhere.Listener.Addr().String(), "http://" + front.Listener.Addr().String()} {
		location.Store(&to)
		doctorThroughGateway(t, r, args...).WantFailure(t, "Hop 1", "redirect_elsewhere", "Location")
	}
	location.Store(new("/" + r.Provider.APIToken("doctor")))
	doctorThroughGateway(t, r, args...).WantFailure(t, "Hop 9", "redirect_loop", "Redis")

	r.App.Override(func(w http.ResponseWriter, req *http.Request) bool {
		http.Redirect(w, req, elsewhere.URL, http.StatusFound)
		return true
	})
	doctorThroughGateway(t, r).WantHealthy(t)
	front.Close()
	doctorThroughGateway(t, r, args...).WantFailure(t, "Check", "gateway_unreachable", "--url")
}

func TestDoctorExchangesOnlyForTheRouteThatIsMeant(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "  - {name: admin, hosts: [127.0.0.1], pathPrefix: /admin, exchange: {scopes: [write]}}\n"})
	file, token := r.Bridges()[0].ConfigPath, r.Provider.APIToken("doctor")
	for want, args := range map[string][]string{
		"--route or --url": nil,
		`called "nowhere"`: {"--route", "nowhere"},
		"--url must be":    {"--url", "http://me:s3cret@" + r.Envoy.Address},
		"--timeout must":   {"--timeout", "0s"},
	} {
		if text, status := harness.DoctorOutput(t, token, append(args, "--config", file)...); status != 1 || !strings.Contains(text, want) {
			t.Errorf("%v: want status 1 and %q, got %d:\n%s", args, want, status, text)
		}
	}
	if n := r.Provider.Stats().Requests; n != 0 {
		t.Errorf("the provider got %d requests before the route was known", n)
	}
	for _, args := range [][]string{{"--route", "admin"}, {"--url", r.URL() + "/admin/users"}} {
		if step := harness.Doctor(t, token, append(args, "--config", file)...).Step(t, "Exchange"); step.Resource != "route admin, provider idp" {
			t.Errorf("%v: %+v", args, step)
		}
	}
}
