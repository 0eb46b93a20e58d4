package release

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func TestTheSidecarsFilesServeAColdRequestOverUnixSocketsWithoutARedirect(t *testing.T) {
	const dir = repository + "/deploy/kubernetes/sidecar/"
	e := newExample(t)
	harness.Must(t, os.WriteFile(filepath.Join(e.Dir, "key"), []byte(e.Key+"\n"), 0o600))

	e.startBridge(dir+"bridge.yaml", nil,
		"/run/authzbridge", e.Dir,
		"/run/secrets/bridge/key", filepath.Join(e.Dir, "key"),
		"clientSecret: {file: /run/secrets/bridge/client-secret}", "",
		"audience: [stock]", "scopes: [write]")
	outbound := e.address()
	gateway := e.startEnvoy(dir+"envoy.yaml",
		"/run/authzbridge", e.Dir,
		"address: 127.0.0.1, port_value: 10001", socketAddress(outbound),
		"address: stock.example.com, port_value: 80", socketAddress(e.App.Address),
		"address: reports.example.com, port_value: 80", socketAddress(e.App.Address),
		"address: 127.0.0.1, port_value: 8000", socketAddress(e.App.Address))
	coldRequest(t, e.Rig, gateway, "orders.example.com", 1)

	coldRequest(t, e.Rig, outbound, "stock.example.com", 1)
	for _, host := range []string{"stock.example.com", "reports.example.com"} {
		harness.Denied(t, e.Do(rig.Call{Target: "http://" + gateway + "/", Host: host}), http.StatusForbidden, "route_unknown")
	}
}

func TestTheComposeFilesServeAColdRequestByRedirect(t *testing.T) {
	e := newExample(t)
	compose := exec.Command(tool(t, "docker-compose"), "--file="+repository+"/deploy/compose/compose.yaml", "config", "--format=json")
	compose.Env = []string{"BRIDGE_KEY=" + e.Key, "CLIENT_SECRET=example"}
	var project struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []struct{ Source string }
			Ports       []struct{ Target int }
		}
	}
	harness.Must(t, json.Unmarshal([]byte(output(t, compose)), &project))
	bridge, envoy := project.Services["bridge"], project.Services["envoy"]
	if len(bridge.Ports) > 0 {
		t.Errorf("the bridge publishes %v", bridge.Ports)
	}

	var env []string
	for name, value := range bridge.Environment {
		env = append(env, name+"="+value)
	}
	validate := exec.Command(harness.Binary(), "validate", "--config", bridge.Volumes[0].Source)
	validate.Env = env
	output(t, validate)

	grpc, public := e.address(), e.address()
	e.startBridge(bridge.Volumes[0].Source, env,
		":9001", grpc,
		":8080", public,
		"redis:6379", e.Redis.Address,
		"clientSecret: {env: CLIENT_SECRET}", "")
	gateway := e.startEnvoy(envoy.Volumes[0].Source,
		"address: bridge, port_value: 9001", socketAddress(grpc),
		"address: bridge, port_value: 8080", socketAddress(public),
		"address: app, port_value: 8000", socketAddress(e.App.Address))
	coldRequest(t, e.Rig, gateway, "localhost", 3)
}

// example runs an example's bridge and Envoy as plain processes, between the rig's provider and
// application. Only addresses, paths and the provider's details are replaced in their files.
type example struct {
	*rig.Rig
	t *testing.T
}

func newExample(t *testing.T) example {
	return example{harness.Start(t, rig.Options{Redis: true}), t}
}

func (e example) startBridge(file string, env []string, replacements ...string) {
	e.t.Helper()
	bridge := &rig.Bridge{Admin: e.address()}
	config := e.localise(file, append(replacements,
		":9090", bridge.Admin,
		// The fake provider has Kanidm's rules: it wants a scope, and no secret.
		"issuer: https://id.example.com", "issuer: "+e.Provider.Issuer(),
		"clientId: bridge", "clientId: "+idp.ClientID,
		"audience: [orders]", "scopes: [read]"))
	var err error
	bridge.Process, err = e.Run(env, harness.Binary(), "serve", "--config", config)
	harness.Must(e.t, err)
	harness.Must(e.t, bridge.WaitReady())
}

// startEnvoy returns the gateway's address, once the bridge answers through it.
func (e example) startEnvoy(file string, replacements ...string) string {
	e.t.Helper()
	gateway := e.address()
	config := e.localise(file, append(replacements, "address: 0.0.0.0, port_value: 10000", socketAddress(gateway)))
	envoy, err := e.Run(nil, tool(e.t, "envoy"), "--config-path", config, "--disable-hot-restart", "--concurrency", "1")
	harness.Must(e.t, err)
	harness.Must(e.t, envoy.WaitFor(func() error {
		if result := e.Do(rig.Call{Target: "http://" + gateway + "/"}); result.Code == "" {
			return fmt.Errorf("the bridge did not answer: %s", result)
		}
		return nil
	}))
	return gateway
}

// localise copies a file with each pair of replacements made. One that finds nothing ends the test,
// which would otherwise run the example against a real address.
func (e example) localise(file string, replacements []string) string {
	e.t.Helper()
	content, err := os.ReadFile(file)
	harness.Must(e.t, err)
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(string(content), replacements[i]) {
			e.t.Fatalf("%s no longer has %q", file, replacements[i])
		}
	}
	path := filepath.Join(e.Dir, "example-"+filepath.Base(file))
	harness.Must(e.t, os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(string(content))), 0o600))
	return path
}

func (e example) address() string {
	e.t.Helper()
	address, err := e.Address()
	harness.Must(e.t, err)
	return address
}

func socketAddress(address string) string {
	return "address: " + strings.Replace(address, ":", ", port_value: ", 1)
}
