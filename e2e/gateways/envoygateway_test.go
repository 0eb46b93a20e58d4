package gateways

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	adminv3 "github.com/envoyproxy/go-control-plane/envoy/admin/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// translateWithEgctl returns the translation, and whether every object was accepted.
func (c *cluster) translateWithEgctl(t *testing.T, manifests string) (x translation, accepted bool) {
	printed := output(t, pinned(t, "egctl", "egctl"), "x", "translate", "--to=gateway-api,xds", "--type=all", "--output=json",
		"--file", write(t, c.Rig, "manifests.yaml", manifests))
	var result struct{ XDS map[string]json.RawMessage }
	harness.Must(t, json.Unmarshal([]byte(printed), &result))
	var dump adminv3.ConfigDump
	harness.Must(t, protojson.Unmarshal(result.XDS["envoy-gateway-system/main"], &dump))

	x.ports = map[string]uint32{}
	for _, section := range dump.GetConfigs() {
		message, err := section.UnmarshalNew()
		harness.Must(t, err)
		switch m := message.(type) {
		case *adminv3.ListenersConfigDump:
			for _, l := range m.GetDynamicListeners() {
				x.add(t, l.GetActiveState().GetListener())
			}
		case *adminv3.RoutesConfigDump:
			for _, r := range m.GetDynamicRouteConfigs() {
				x.add(t, r.GetRouteConfig())
			}
		case *adminv3.ClustersConfigDump:
			for _, upstream := range m.GetDynamicActiveClusters() {
				x.add(t, upstream.GetCluster())
			}
		case *adminv3.EndpointsConfigDump:
			for _, e := range m.GetDynamicEndpointConfigs() {
				x.add(t, e.GetEndpointConfig())
			}
		}
	}
	// The kubelet's probe has a listener of its own, on every interface.
	x.listeners = slices.DeleteFunc(x.listeners, func(l *listenerv3.Listener) bool { return strings.Contains(l.GetName(), "proxy-ready") })
	return x, !regexp.MustCompile(`"status": ?"False"`).MatchString(printed)
}

func TestEnvoyGateway(t *testing.T) {
	c := newCluster(t, contract.GRPC)
	c.Normalizes = true
	x, accepted := c.translateWithEgctl(t, c.manifests(t, "envoy-gateway"))
	if !accepted {
		t.Error("an object's status has a condition that is false")
	}
	c.run(t, x)
	c.runSuite(t, http.StatusForbidden)
}

func TestEnvoyGatewayHoldsForARaisedBudget(t *testing.T) {
	c := newCluster(t, contract.GRPC)
	c.Reload(t, c.Rig.Config+"check: {budget: 2.5s}\n")
	x, _ := c.translateWithEgctl(t, c.manifests(t, "envoy-gateway"))
	c.run(t, x)
	call := rig.Call{Token: c.Rig.Provider.APIToken("held"), NoFollow: true}
	harness.Intact(t, c.Do(call), call, "held")
}

func TestARenamedRuleOnEnvoyGatewayStaysProtected(t *testing.T) {
	c := newCluster(t, contract.GRPC)
	x, _ := c.translateWithEgctl(t, replace(t, c.manifests(t, "envoy-gateway"), "- name: app\n", "- name: renamed\n"))
	c.run(t, x)
	harness.Denied(t, c.Do(rig.Call{}), http.StatusUnauthorized, "token_missing")
}

func TestDoctorFindsARenamedRouteOnEnvoyGateway(t *testing.T) {
	c := newCluster(t, contract.GRPC)
	x, _ := c.translateWithEgctl(t, replace(t, c.manifests(t, "envoy-gateway"), "HTTPRoute\nmetadata:\n  name: \"orders\"", "HTTPRoute\nmetadata:\n  name: renamed"))
	c.run(t, x)
	c.wantOpen(t, "GET /admin")
}

func replace(t *testing.T, text, old, with string) string {
	if !strings.Contains(text, old) {
		t.Fatalf("the wiring no longer has %q", old)
	}
	return strings.Replace(text, old, with, 1)
}
