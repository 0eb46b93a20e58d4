package kubernetes

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const (
	repository = "../.."
	chart      = repository + "/deploy/helm/authzbridge"
	manifests  = repository + "/deploy/kubernetes"
)

// suite is set once, before any test runs. Each test works in a namespace of its own.
var suite struct {
	cluster *cluster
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
	dir, err := os.MkdirTemp("", "authzbridge-kubernetes-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	if suite.bridge, err = rig.Build(dir); err != nil {
		return err
	}
	if err := os.Setenv(harness.BinaryVariable, suite.bridge); err != nil {
		return err
	}

	suite.cluster = &cluster{dir: dir}
	defer suite.cluster.stop()
	if err := suite.cluster.start(); err != nil {
		return err
	}
	if err := installCRDs(suite.cluster); err != nil {
		return err
	}
	m.Run()
	return nil
}
