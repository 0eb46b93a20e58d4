package kubernetes

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/apiserver"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const (
	repository = "../.."
	chart      = repository + "/deploy/helm/authzbridge"
	manifests  = repository + "/deploy/kubernetes"
)

// suite is set once, before any test runs. Each test works in a namespace of its own.
var suite struct {
	cluster *apiserver.Server
	bridge  string // the built binary
}

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		log.Fatal(err)
	}
}

func runSuite(m *testing.M) error {
	for _, program := range []string{"etcd", "kube-apiserver", "kubectl", "helm"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing: run `make test-kubernetes`, which installs it", program)
		}
	}
	r, err := rig.Empty()
	if err != nil {
		return err
	}
	defer r.Close()

	if suite.bridge, err = rig.Build(r.Dir); err != nil {
		return err
	}
	if err := os.Setenv(harness.BinaryVariable, suite.bridge); err != nil {
		return err
	}

	if suite.cluster, err = apiserver.Start(r, apiserver.TLS{}, "make test-kubernetes"); err != nil {
		return err
	}
	if err := installCRDs(suite.cluster); err != nil {
		return err
	}
	m.Run()
	return nil
}
