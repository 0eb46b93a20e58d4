package e2e

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

var update = flag.Bool("update", false, "write the gateway files under deploy/")

// Each file's first line has its flags. This says which configuration it is printed from.
func shippedWiring() map[string]string {
	const values = "helm/authzbridge/ci/"
	return map[string]string{
		"envoy/envoy.yaml":                    "authzbridge.yaml",
		"envoy/hold.yaml":                     "authzbridge.yaml",
		"envoy/mixed.yaml":                    "authzbridge.yaml",
		"traefik/routes.yaml":                 "authzbridge.yaml",
		"caddy/Caddyfile":                     "authzbridge.yaml",
		"nginx/nginx.conf":                    "authzbridge.yaml",
		"compose/envoy.yaml":                  "compose/bridge.yaml",
		"kubernetes/sidecar/envoy.yaml":       "kubernetes/sidecar/bridge.yaml",
		"kubernetes/cilium/grpc.yaml":         values + "cilium-kanidm-values.yaml",
		"kubernetes/cilium/hold.yaml":         values + "cilium-hold-values.yaml",
		"kubernetes/cilium/mixed.yaml":        values + "cilium-mixed-values.yaml",
		"kubernetes/envoy-gateway/route.yaml": values + "envoy-gateway-values.yaml",
		"kubernetes/istio/route.yaml":         values + "istio-values.yaml",
		"kubernetes/istio/istiod-values.yaml": values + "istio-values.yaml",
	}
}

func TestTheGatewayFilesAreWhatWiringPrints(t *testing.T) {
	for file, source := range shippedWiring() {
		shipped := contents(t, "deploy/"+file)
		command, _, _ := strings.Cut(shipped, "\n")
		flags, ok := strings.CutPrefix(command, "# Printed by: authzbridge wiring --config FILE ")
		if !ok {
			t.Fatalf("deploy/%s does not start with its command", file)
		}
		wiring := exec.CommandContext(t.Context(), harness.Binary(), append([]string{"wiring", "--config=/dev/stdin"}, strings.Fields(flags)...)...)
		wiring.Stdin = strings.NewReader(configurationIn(t, "deploy/"+source))
		printed, err := wiring.Output()
		harness.Must(t, err)
		if *update {
			harness.Must(t, os.WriteFile("../deploy/"+file, printed, 0o600))
		} else if string(printed) != shipped {
			t.Errorf("deploy/%s is out of date; run: make wiring", file)
		}
	}
}

// configurationIn returns a configuration file, or the one in a file of the chart's values.
func configurationIn(t *testing.T, path string) string {
	text := contents(t, path)
	if !strings.HasSuffix(path, "-values.yaml") {
		return text
	}
	var values struct{ Config yaml.Node }
	harness.Must(t, yaml.Unmarshal([]byte(text), &values))
	config, err := yaml.Marshal(&values.Config)
	harness.Must(t, err)
	return string(config)
}

func TestNoGatewayFileIsKeptByHand(t *testing.T) {
	asksTheBridge := regexp.MustCompile(`ext_authz\.v3|kind: (HTTPRoute|SecurityPolicy|AuthorizationPolicy)\n|/forward-auth\?|envoyExtAuthz`)
	found := 0
	harness.Must(t, fs.WalkDir(os.DirFS("../deploy"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && asksTheBridge.MatchString(contents(t, filepath.Join("deploy", path))) {
			if found++; shippedWiring()[path] == "" {
				t.Errorf("deploy/%s is not printed by wiring", path)
			}
		}
		return err
	}))
	if found != len(shippedWiring()) {
		t.Errorf("found %d gateway files, want %d", found, len(shippedWiring()))
	}
}
