// Package kubernetes tests the Helm chart, the example manifests and BridgeRoutes against a real
// kube-apiserver and etcd. There is no kubelet, so no pod runs, and the bridge is a process beside them.
//
// It is a module of its own so that the gateways' API modules stay out of the service's go.mod.
// Run it with `make test-kubernetes`, which installs the programs it needs.
package kubernetes
