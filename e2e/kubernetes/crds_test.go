package kubernetes

import (
	"os/exec"
	"path/filepath"
	"strings"

	prometheus "github.com/prometheus-operator/prometheus-operator/example"

	"github.com/authzbridge/authzbridge/e2e/harness/apiserver"
)

// installCRDs reads each definition from the module whose types these tests use, so that go.mod
// alone says which versions the manifests are checked against.
func installCRDs(c *apiserver.Server) error {
	files := map[string][]string{
		"sigs.k8s.io/gateway-api": {
			"config/crd/experimental/gateway.networking.k8s.io_gateways.yaml",
			"config/crd/experimental/gateway.networking.k8s.io_httproutes.yaml",
			"config/crd/experimental/gateway.networking.k8s.io_referencegrants.yaml",
		},
		"github.com/cilium/cilium": {"pkg/k8s/apis/cilium.io/client/crds/v2/ciliumnetworkpolicies.yaml"},
		"github.com/envoyproxy/gateway": {"charts/gateway-helm/charts/crds/crds/generated/gateway.envoyproxy.io_securitypolicies.yaml",
			"charts/gateway-helm/charts/crds/crds/generated/gateway.envoyproxy.io_backendtrafficpolicies.yaml"},
		"istio.io/api": {"kubernetes/customresourcedefinitions.gen.yaml"},
	}
	args := []string{"create", "--filename=-"}
	for module, paths := range files {
		dir, err := run(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module))
		if err != nil {
			return err
		}
		for _, path := range paths {
			args = append(args, "--filename="+filepath.Join(strings.TrimSpace(dir), path))
		}
	}

	var embedded strings.Builder
	if err := prometheus.PrintAll(&embedded); err != nil {
		return err
	}
	if _, err := run(withInput(c.Command("kubectl", args...), embedded.String())); err != nil {
		return err
	}
	_, err := run(c.Command("kubectl", "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all"))
	return err
}
