package wiring

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/config"
)

// Its secrets and files do not exist, as on a machine that only prints wiring.
const (
	providers = `
keys: [{env: NO_SUCH_VARIABLE}]
providers: {idp: {issuer: "https://id.example.com", clientId: bridge, clientSecret: {file: /no/such/file}}}
`
	oneRoute = "routes: [{name: api, hosts: [API.example.com.], exchange: {provider: idp}, validate: {}}]\n"
	holding  = "listen: {http: 9002}\n"
)

func outlineOf(t *testing.T, text string) *config.Outline {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bridge.yaml")
	if err := os.WriteFile(path, []byte(providers+text), 0o600); err != nil {
		t.Fatal(err)
	}
	outline, err := config.LoadOutline(path)
	if err != nil {
		t.Fatal(err)
	}
	return outline
}

func TestTheOutputFollowsTheConfigurationAndTheFlags(t *testing.T) {
	const headers = `routes: [{name: a, hosts: [a.test], credentialHeader: X-Key, exchange: {}, login: {idTokenHeader: X-Id}, claimHeaders: {X_Team: team}}]
`
	for _, c := range []struct {
		config       string
		opts         Options
		want, absent string
	}{
		{oneRoute, Options{Gateway: "cilium"}, `hostnames: ["api.example.com"]`, "application/grpc"},
		{oneRoute, Options{Gateway: "cilium", Bridge: "auth/bridge", Parent: "edge/front"}, `{name: "bridge", namespace: "auth", port: 9001}`, `"main"`},
		{holding + headers, Options{Gateway: "cilium", Mode: "hold"}, `"access-control-request-headers", "x-key"]`, "allowedResponseHeaders:"},
		{holding + headers, Options{Gateway: "traefik"}, "authzbridge-copies=authorization,cookie,x-id,x-key,x_team", "h2c"},
		{holding + headers, Options{Gateway: "caddy"}, "request_header -x-team", "h2c"},
		{oneRoute + "check: {budget: 2.5s}", Options{Gateway: "envoy"}, "timeout: 2.5s", "bridge_hold"},
		{outboundRoute, Options{Gateway: "envoy", Upstreams: []string{"B.test=b.svc:81"}}, "{address: b.svc, port_value: 81}", "address: b.test"},
		{outboundRoute, Options{Gateway: "cilium"}, `hostnames: ["a.test"]`, "b.test"},
		{oneRoute + "check: {budget: 90s}", Options{Gateway: "envoy"}, "max_interval: 90s", "60s"},
		{oneRoute + "check: {budget: 2.5s}", Options{Gateway: "envoy-gateway"}, "timeout: 2s500ms", "sectionName: app"},
		{oneRoute, Options{Gateway: "istio", MeshConfig: true}, "timeout: 0.2s", "HTTPRoute"},
		{oneRoute, Options{Gateway: "istio", Parent: "edge/front"}, "\"\n  namespace: \"edge\"", "name: \"orders\"\n  namespace"},
		{oneRoute, Options{Gateway: "istio", ParentPorts: []string{"443:8443"}}, `ports: ["8443"]`, "port: 8443"},
		{oneRoute + `listen: {grpc: "[::1]:7001", public: "0.0.0.0:7002"}`, Options{Gateway: "envoy"}, `{address: "::1", port_value: 7001}`, "0.0.0.0"},
		{oneRoute + `listen: {http: "unix:/run/b.sock"}`, Options{Gateway: "nginx"}, "http://unix:/run/b.sock:/forward-auth", "9002"},
		{"routes: [{name: a, hosts: [a.test, b.test], public: true}]", Options{Gateway: "istio", Hosts: []string{"B.test"}}, `hosts: ["b.test", "b.test:*"]`, "a.test"},
	} {
		file, warnings, err := Render(outlineOf(t, c.config), c.opts)
		if text := string(file); err != nil || len(warnings) > 0 || !strings.Contains(text, c.want) || strings.Contains(text, c.absent) {
			t.Errorf("%+v: want %s and no %s, got error %v, warnings %q and:\n%s", c.opts, c.want, c.absent, err, warnings, file)
		}
	}
}

func TestWhatMayNotWorkIsPrintedWithAWarning(t *testing.T) {
	for _, c := range []struct {
		config          string
		opts            Options
		warning, absent string
	}{
		{oneRoute, Options{Gateway: "nginx"}, "listen.http is off", ":0"},
		{oneRoute + "check: {budget: 10s}", Options{Gateway: "cilium"}, "always gives a gRPC Check 200ms", "10s"},
		{oneRoute + "listen: {grpc: {tls: {certFile: a, keyFile: b}}}", Options{Gateway: "envoy"}, "listen.grpc has tls", "tls"},
		{"routes: [{name: a, hosts: [a.test, 192.0.2.1], public: true}]", Options{Gateway: "cilium"}, "192.0.2.1 is left out", "192.0.2.1"},
		{`routes: [{name: a, hosts: [a.test, "*.b.test"], public: true}]`, Options{Gateway: "istio"}, "covers every host", " hosts:"},
	} {
		file, warnings, err := Render(outlineOf(t, c.config), c.opts)
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], c.warning) || strings.Contains(string(file), c.absent) {
			t.Errorf("%+v: want a warning of %q and no %q, got error %v, warnings %q and:\n%s", c.opts, c.warning, c.absent, err, warnings, file)
		}
	}
}

func TestWhatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	route := func(keys string) string { return "routes: [{name: a, hosts: [a.test], exchange: {}, " + keys + "}]\n" }
	hold := Options{Gateway: "cilium", Mode: "hold"}
	for _, c := range []struct {
		config string
		opts   Options
		want   string
	}{
		{oneRoute, Options{Gateway: "apache"}, "use one of caddy, cilium"},
		{oneRoute, Options{Gateway: "envoy", Mode: "http"}, "envoy takes grpc, hold, mixed"},
		{oneRoute, Options{Gateway: "istio", Mode: "hold"}, "set check.budget"},
		{oneRoute, Options{Gateway: "nginx", Parent: "main"}, "--parent does not apply to nginx"},
		{oneRoute, Options{Gateway: "nginx", App: "a;}:80"}, "--app"},
		{oneRoute, Options{Gateway: "caddy", Bridge: "a\nb"}, "--bridge"},
		{oneRoute, Options{Gateway: "envoy", Listen: "localhost:80"}, "binds an IP address"},
		{oneRoute, Options{Gateway: "cilium", App: "10.0.0.1:80"}, "not a Service's name"},
		{oneRoute, Options{Gateway: "cilium", AppGRPCPort: 80}, "second port"},
		{oneRoute, Options{Gateway: "cilium", Hosts: []string{"typo.test"}}, "no route has the host"},
		{oneRoute, Options{Gateway: "istio", ParentPorts: []string{"443:70000"}}, "--parent-port"},
		{oneRoute + "listen: {grpc: 0}", Options{Gateway: "envoy"}, "listen.grpc"},
		{oneRoute + "listen: {public: {tls: {certFile: a, keyFile: b}}}", hold, "listen.public.tls: the wiring for Cilium calls the bridge in plain text"},
		{oneRoute + `listen: {http: "unix:/run/b.sock"}`, Options{Gateway: "traefik"}, "cannot reach a Unix socket"},
		{"routes: [{name: a, hosts: [192.0.2.1], public: true}]", hold, "no route has one"},
		{route(`claimHeaders: {"X$Y": sub}`), Options{Gateway: "nginx"}, "cannot copy the header"},
		{route("claimHeaders: {X-A: sub, X_A: sub}"), Options{Gateway: "nginx"}, "use one spelling"},
		{route(`cors: {allowOrigins: ["capacitor://localhost"]}`), hold, "cannot name the origin"},
		{route(`methods: [PROPFIND], cors: {allowOrigins: ["*"]}`), hold, "cannot match the method"},
	} {
		if file, _, err := Render(outlineOf(t, c.config), c.opts); err == nil || !strings.Contains(err.Error(), c.want) || len(file) > 0 {
			t.Errorf("%+v: want only an error with %q, got %v", c.opts, c.want, err)
		}
	}
}

const outboundRoute = "routes: [{name: a, hosts: a.test, public: true}, {name: b, hosts: b.test, outbound: true, exchange: {}}]"

func TestAnOutboundListenerIsPrintedOnlyWhereItIsSafeAndCanWork(t *testing.T) {
	for want, opts := range map[string]Options{
		"must be on loopback":  {Gateway: "envoy", Outbound: ":10001"},
		"only a gRPC Check":    {Gateway: "envoy", Mode: "hold"},
		"of an outbound route": {Gateway: "envoy", Upstreams: []string{"a.test=a.svc:80"}},
	} {
		if _, _, err := Render(outlineOf(t, outboundRoute), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
