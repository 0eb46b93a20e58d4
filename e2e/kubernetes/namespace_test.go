package kubernetes

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// No controller runs here to make the default account that pods need.
const restrictedNamespace = `
apiVersion: v1
kind: Namespace
metadata:
  name: %[1]s
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: %[1]s}
`

// namespace is one test's part of the cluster, at the restricted Pod Security level.
type namespace struct {
	t    *testing.T
	name string
}

func newNamespace(t *testing.T) namespace {
	t.Helper()
	n := namespace{t, "test-" + strings.ToLower(rand.Text())}
	mustRun(t, withInput(n.apply("--filename=-"), fmt.Sprintf(restrictedNamespace, n.name)))
	return n
}

func (n namespace) kubectl(args ...string) *exec.Cmd {
	return suite.cluster.Command("kubectl", append([]string{"--namespace=" + n.name, "--warnings-as-errors"}, args...)...)
}

func (n namespace) apply(args ...string) *exec.Cmd {
	return n.kubectl(append([]string{"apply", "--server-side", "--validate=strict"}, args...)...)
}

func (n namespace) helm(args ...string) *exec.Cmd {
	return suite.cluster.Command("helm", append([]string{"--namespace=" + n.name}, args...)...)
}

// install installs or upgrades the release authzbridge from one of the chart's examples.
func (n namespace) install(example string, flags ...string) {
	n.t.Helper()
	mustRun(n.t, n.helm(append([]string{"upgrade", "--install", "authzbridge", chart, valuesOf(example)}, flags...)...))
}

func (n namespace) template(example string, flags ...string) *exec.Cmd {
	return n.helm(append([]string{"template", "authzbridge", chart, valuesOf(example)}, flags...)...)
}

func valuesOf(example string) string {
	return "--values=" + chart + "/ci/" + example + "-values.yaml"
}

func (n namespace) has(resource string) bool {
	n.t.Helper()
	return mustRun(n.t, n.kubectl("get", resource, "--ignore-not-found", "--output=name")) != ""
}

// admitPod submits the pod that a Deployment would create: Pod Security is enforced on pods only.
func (n namespace) admitPod(deployment appsv1.Deployment) *exec.Cmd {
	n.t.Helper()
	pod, err := json.Marshal(corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name},
		Spec:       deployment.Spec.Template.Spec,
	})
	if err != nil {
		n.t.Fatal(err)
	}
	return withInput(n.apply("--dry-run=server", "--filename=-"), string(pod))
}

// get returns an object as the API server stores it, with defaults filled in.
func get[T any](n namespace, resource string) T {
	n.t.Helper()
	var object T
	if err := json.Unmarshal([]byte(mustRun(n.t, n.kubectl("get", resource, "--output=json"))), &object); err != nil {
		n.t.Fatalf("%s: %v", resource, err)
	}
	return object
}
