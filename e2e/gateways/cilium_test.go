package gateways

import (
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"testing"

	"github.com/cilium/cilium/operator/pkg/model"
	"github.com/cilium/cilium/operator/pkg/model/ingestion"
	cilium "github.com/cilium/cilium/operator/pkg/model/translation"
	ciliumgateway "github.com/cilium/cilium/operator/pkg/model/translation/gateway-api"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// translateWithCilium has the operator's default settings. Its chart turns on appProtocol along with ALPN.
func translateWithCilium(t *testing.T, manifests string, alpn bool) translation {
	parent := objects[gatewayv1.Gateway](t, manifests, "Gateway")[0]
	settings := cilium.Config{
		SecretsNamespace:          "cilium-secrets",
		IPConfig:                  cilium.IPConfig{IPv4Enabled: true},
		ListenerConfig:            cilium.ListenerConfig{UseAlpn: alpn, StreamIdleTimeoutSeconds: 300},
		ClusterConfig:             cilium.ClusterConfig{UseAppProtocol: alpn, IdleTimeoutSeconds: 60},
		RouteConfig:               cilium.RouteConfig{HostNameSuffixMatch: true},
		OriginalIPDetectionConfig: cilium.OriginalIPDetectionConfig{UseRemoteAddress: true},
	}
	config, _, _, err := ciliumgateway.NewTranslator(cilium.NewCECTranslator(settings), settings).Translate(
		ingestion.GatewayAPI(slog.New(slog.NewTextHandler(t.Output(), nil)), ingestion.Input{
			Gateway:    parent,
			HTTPRoutes: objects[gatewayv1.HTTPRoute](t, manifests, "HTTPRoute"),
			GRPCRoutes: objects[gatewayv1.GRPCRoute](t, manifests, "GRPCRoute"),
			Services:   objects[corev1.Service](t, manifests, "Service"),
			MergedListeners: []ingestion.ListenerWithContext{{
				Listener: parent.Spec.Listeners[0],
				Source:   model.FullyQualifiedResource{Name: parent.Name, Namespace: parent.Namespace, Group: gatewayv1.GroupName, Version: "v1", Kind: "Gateway"},
			}},
		}))
	harness.Must(t, err)

	x := translation{ports: map[string]uint32{}}
	for _, resource := range config.Spec.Resources {
		x.add(t, resource.Any)
	}
	for _, upstream := range x.clusters {
		port, err := strconv.ParseUint(portOf(upstream.GetName()), 10, 16)
		harness.Must(t, err)
		x.ports[upstream.GetName()] = uint32(port)
	}
	return x
}

func TestCilium(t *testing.T) {
	for _, mode := range []contract.Mode{contract.GRPC, contract.Hold, contract.Mixed} {
		for _, alpn := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, ALPN %t", mode, alpn), func(t *testing.T) {
				c := newCluster(t, mode)
				c.NoALPN = !alpn
				c.run(t, translateWithCilium(t, c.manifests(t, "cilium"), alpn))
				c.runSuite(t, http.StatusForbidden)
			})
		}
	}
}

func TestCiliumHoldsRequestsForAnApplicationThatSpeaksHTTP2(t *testing.T) {
	c := newCluster(t, contract.Hold)
	manifests := replace(t, c.manifests(t, "cilium", "--app-http2"), "port: 80}", "port: 80, appProtocol: kubernetes.io/h2c}")
	c.run(t, translateWithCilium(t, manifests, true))
	call := rig.Call{Token: c.Rig.Provider.APIToken("ada"), Header: http.Header{"X-User": {"root"}}}
	if result := c.Do(call); result.Echo == nil || result.Echo.Proto != "HTTP/2.0" || result.Echo.Header.Get("X-User") != "ada" {
		t.Errorf("got %s", result)
	}
}

func TestDoctorFindsWhatIsLeftOpenOnCilium(t *testing.T) {
	for open, route := range map[string]struct{ kind, match string }{
		"gRPC /authzbridge.doctor/":         {"GRPCRoute", `{headers: [{name: content-type, value: application/grpc}], method: {type: RegularExpression, service: ".+"}}`},
		"GET /admin":                        {"HTTPRoute", "{path: {value: /admin}}"},
		"DELETE /admin/authzbridge.doctor/": {"HTTPRoute", "{path: {value: /admin}, method: DELETE}"},
	} {
		t.Run(open, func(t *testing.T) {
			c := newCluster(t, contract.Hold)
			c.run(t, translateWithCilium(t, c.manifests(t, "cilium")+fmt.Sprintf(`---
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: added}
spec:
  parentRefs: [{name: main}]
  hostnames: [api.example.com]
  rules: [{matches: [%s], backendRefs: [{name: orders, port: 81}]}]
`, route.kind, route.match), true))
			c.wantOpen(t, open)
		})
	}
}
