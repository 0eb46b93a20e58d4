package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	envoygateway "github.com/envoyproxy/gateway/api/v1alpha1"
	"google.golang.org/protobuf/encoding/protojson"
	mesh "istio.io/api/mesh/v1alpha1"
	security "istio.io/api/security/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

// wire installs an example with its gateway's manifests, and checks the rule for /_bridge/.
// It returns the other rules, which lead to the application.
func wire(n namespace, example, manifest string) []gateway.HTTPRouteRule {
	n.t.Helper()
	n.install(example)
	mustRun(n.t, n.apply("--filename="+manifests+"/"+manifest))

	toApp, toBridge := map[string][]gateway.HTTPRouteRule{}, 0
	for _, route := range get[gateway.HTTPRouteList](n, "httproutes").Items {
		for _, rule := range route.Spec.Rules {
			if !strings.HasPrefix(*rule.Matches[0].Path.Value, "/_bridge") {
				toApp[route.Name] = append(toApp[route.Name], rule)
				continue
			}
			if toBridge++; len(rule.Filters) > 0 {
				n.t.Error("a rule for /_bridge has a filter")
			}
			wantListener(n, rule.BackendRefs[0].BackendObjectReference, "public")
		}
	}
	if toBridge == 0 || len(toApp) != 1 || len(toApp["orders"]) == 0 {
		n.t.Fatal("want a rule for /_bridge, and the application's in the route orders")
	}
	return toApp["orders"]
}

func wantListener(n namespace, ref gateway.BackendObjectReference, want string) {
	n.t.Helper()
	if got := n.listeners()[*ref.Port]; ref.Name != "authzbridge" || got != want {
		n.t.Errorf("%s:%d is the listener %q, want the bridge's %q", ref.Name, *ref.Port, got, want)
	}
}

func TestEveryApplicationRuleOnCiliumAsksTheBridge(t *testing.T) {
	t.Parallel()
	for manifest, example := range map[string]string{"grpc": "cilium-kanidm", "hold": "cilium-hold", "mixed": "cilium-mixed"} {
		t.Run(manifest, func(t *testing.T) {
			t.Parallel()
			n := newNamespace(t)
			for _, rule := range wire(n, example, "cilium/"+manifest+".yaml") {
				// Of two auth filters on a rule, Cilium would silently keep the last.
				filters := slices.DeleteFunc(rule.Filters, func(f gateway.HTTPRouteFilter) bool { return f.ExternalAuth == nil })
				if len(filters) != 1 {
					t.Fatalf("rule %s: want one ExternalAuth filter", *rule.Name)
				}
				auth := filters[0].ExternalAuth
				if auth.ExternalAuthProtocol == gateway.HTTPRouteExternalAuthGRPCProtocol {
					wantListener(n, auth.BackendRef, "grpc")
					continue
				}
				wantListener(n, auth.BackendRef, "http")
			}
		})
	}
}

func TestEnvoyGatewayChecksTheApplicationsRouteAndWaitsForTheBudget(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	wire(n, "envoy-gateway", "envoy-gateway/route.yaml")
	policy := get[envoygateway.SecurityPolicy](n, "securitypolicy/orders").Spec
	if targets := policy.TargetRefs; len(targets) != 1 || targets[0].Name != "orders" || targets[0].SectionName != nil {
		t.Errorf("the policy covers %+v, want the whole route orders", targets)
	}

	wantListener(n, policy.ExtAuth.GRPC.BackendRefs[0].BackendObjectReference, "grpc")
	if timeout, budget := string(*policy.ExtAuth.Timeout), n.config().Check.Budget.Duration.String(); timeout != budget {
		t.Errorf("the timeout is %s and the budget %s", timeout, budget)
	}
}

func TestIstioChecksAllButTheBridgesPathsAndWaitsForTheBudget(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	wire(n, "istio", "istio/route.yaml")
	policy := get[struct{ Spec *security.AuthorizationPolicy }](n, "authorizationpolicy/orders").Spec
	operation := policy.GetRules()[0].GetTo()[0].GetOperation()
	if got := operation.GetNotPaths(); !slices.Equal(got, []string{"/_bridge/*"}) {
		t.Errorf("the policy leaves out %q, want /_bridge/* alone", got)
	}
	route := get[gateway.HTTPRoute](n, "httproute/orders").Spec
	for _, parent := range route.ParentRefs {
		if parent.Port == nil || !slices.Contains(operation.GetPorts(), fmt.Sprint(*parent.Port)) {
			t.Errorf("the route attaches to a port other than the policy's %q", operation.GetPorts())
		}
	}
	for _, host := range route.Hostnames {
		if got := operation.GetHosts(); !slices.Contains(got, string(host)) || !slices.Contains(got, string(host)+":*") {
			t.Errorf("the policy covers %q, want %s with and without a port", got, host)
		}
	}

	provider := meshConfig(t).GetExtensionProviders()[0]
	if policy.GetAction() != security.AuthorizationPolicy_CUSTOM || policy.GetProvider().GetName() != provider.GetName() {
		t.Errorf("the policy does not ask the provider %s", provider.GetName())
	}
	grpc := provider.GetEnvoyExtAuthzGrpc()
	if got := n.listeners()[int32(grpc.GetPort())]; got != "grpc" {
		t.Errorf("the provider calls the listener %q, want grpc", got)
	}
	if timeout, budget := grpc.GetTimeout().AsDuration(), n.config().Check.Budget.Duration; timeout != budget {
		t.Errorf("the timeout is %s and the budget %s", timeout, budget)
	}
}

// meshConfig has no CRD. Its protobuf type refuses unknown fields instead.
func meshConfig(t *testing.T) *mesh.MeshConfig {
	t.Helper()
	file, err := os.ReadFile(manifests + "/istio/istiod-values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var values struct{ MeshConfig json.RawMessage }
	if err := yaml.UnmarshalStrict(file, &values); err != nil {
		t.Fatal(err)
	}
	var config mesh.MeshConfig
	if err := protojson.Unmarshal(values.MeshConfig, &config); err != nil {
		t.Fatal(err)
	}
	return &config
}

func TestTheManifestsThatAllGatewaysShareAreAdmitted(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	mustRun(t, n.apply("--filename="+manifests))
	mustRun(t, n.admitPod(get[appsv1.Deployment](n, "deployment/orders")))
}

func TestWiringForManyHostsAndPoliciesStaysWithinTheLimitsOfItsObjects(t *testing.T) {
	t.Parallel()
	var config strings.Builder
	config.WriteString(`check: {budget: 1m1.5s}
routes:
  - {name: any, hosts: ["*", "*.example.org", 192.0.2.1], public: true}
  - {name: odd, hosts: [odd.example.com], exchange: {}, credentialHeader: X-Key, claimHeaders: {X-User: sub}, pathPrefix: "/a:b/$c,%20'",
     cors: {allowOrigins: ["*", "https://a.example.com"], allowMethods: [get, GET, "*"], exposeHeaders: [Retry-After], maxAge: 100ms}}
`)
	for i := range 40 {
		fmt.Fprintf(&config, `  - {name: host-%[1]d, hosts: [h%[1]d.example.com], public: true}
  - {name: path-%[1]d, hosts: [api.example.com], pathPrefix: /p%[1]d, methods: [GET, POST, PUT], public: true, cors: {allowOrigins: ["https://*.o%[1]d.example.com:8443"]}}
`, i)
	}
	for _, flags := range []string{"cilium", "cilium --mode=hold --app-http2", "cilium --mode=mixed", "envoy-gateway", "istio --parent-port=80,443:8443"} {
		n := newNamespace(t)
		args := append([]string{"wiring", "--config=/dev/stdin", "--app-grpc-port=81", "--bridge=auth/authzbridge", "--gateway"}, strings.Fields(flags)...)
		mustRun(t, withInput(n.apply("--filename=-"), mustRun(t, withInput(exec.Command(suite.bridge, args...), config.String()))))
		if routes := get[gateway.HTTPRouteList](n, "httproutes").Items; len(routes) < 4 {
			t.Errorf("%s: 43 hosts and any host fit in %d routes", flags, len(routes))
		}
	}
}
