package kubernetes

import (
	"encoding/json"
	"os"
	"slices"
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

	rules := get[gateway.HTTPRoute](n, "httproute/orders").Spec.Rules
	i := slices.IndexFunc(rules, func(rule gateway.HTTPRouteRule) bool { return *rule.Matches[0].Path.Value == "/_bridge" })
	if i < 0 || len(rules) < 2 {
		n.t.Fatal("want a rule for /_bridge and one for the application")
	}
	if len(rules[i].Filters) > 0 {
		n.t.Error("the rule for /_bridge has a filter")
	}
	wantListener(n, rules[i].BackendRefs[0].BackendObjectReference, "public")
	return slices.DeleteFunc(rules, func(rule gateway.HTTPRouteRule) bool {
		return *rule.Matches[0].Path.Value == "/_bridge" || *rule.Matches[0].Path.Value == "/_bridge/callback"
	})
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
				if len(rule.Filters) != 1 || rule.Filters[0].ExternalAuth == nil {
					t.Fatalf("rule %s: want one ExternalAuth filter", *rule.Name)
				}
				auth := rule.Filters[0].ExternalAuth
				if auth.ExternalAuthProtocol == gateway.HTTPRouteExternalAuthGRPCProtocol {
					wantListener(n, auth.BackendRef, "grpc")
					continue
				}
				wantListener(n, auth.BackendRef, "http")
				wantHoldMode(t, auth.HTTPAuthConfig)
			}
		})
	}
}

func wantHoldMode(t *testing.T, config *gateway.HTTPAuthConfig) {
	t.Helper()
	if config.Path != "/check" {
		t.Errorf("the path is %q, want /check", config.Path)
	}
	for _, header := range []string{
		"authorization", "cookie", "accept", "origin", "referer", "sec-fetch-mode", "content-type", "x-request-id",
		"upgrade-insecure-requests", "x-requested-with", "traceparent", "access-control-request-method", "access-control-request-headers",
	} {
		if !slices.Contains(config.AllowedRequestHeaders, header) {
			t.Errorf("the bridge is not sent %s", header)
		}
	}
	for _, header := range []string{"authorization", "cookie"} {
		if !slices.Contains(config.AllowedResponseHeaders, header) {
			t.Errorf("the application would get the caller's own %s", header)
		}
	}
}

func TestEnvoyGatewayChecksTheApplicationRulesAndWaitsForTheBudget(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	var rules, targets []gateway.SectionName
	for _, rule := range wire(n, "envoy-gateway", "envoy-gateway/route.yaml") {
		rules = append(rules, *rule.Name)
	}
	policy := get[envoygateway.SecurityPolicy](n, "securitypolicy/orders").Spec
	for _, target := range policy.TargetRefs {
		if target.Name != "orders" || target.SectionName == nil {
			t.Fatal("the policy must target single rules of the route")
		}
		targets = append(targets, *target.SectionName)
	}
	if !slices.Equal(targets, rules) {
		t.Errorf("the policy covers the rules %v, want %v", targets, rules)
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
	for _, host := range get[gateway.HTTPRoute](n, "httproute/orders").Spec.Hostnames {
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
