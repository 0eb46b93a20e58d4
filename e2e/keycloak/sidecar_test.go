package keycloak_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/apiserver"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// The sidecar example's bridge and Envoy run as processes. The bridge has no secret: it shows Keycloak the
// token of a Kubernetes service account.
func TestSidecar(t *testing.T) {
	const example = "../../deploy/kubernetes/sidecar/"
	realm := startKeycloak(t, "--features=client-auth-federated,kubernetes-service-accounts").newRealm(t, "https://wiki.example.com")
	r := harness.Start(t, rig.Options{})
	harness.Must(t, r.WriteFile("token", realm.trustServiceAccount(t, r)))
	harness.Must(t, r.WriteFile("key", r.Key))
	address := func() string {
		address, err := r.Address()
		harness.Must(t, err)
		return address
	}
	bridge, inbound, outbound := &rig.Bridge{Admin: address()}, address(), address()

	harness.Must(t, r.WriteFile("sidecar.yaml", edit(t, strings.ReplaceAll(read(t, example+"bridge.yaml"), "/run/authzbridge", r.Dir),
		":9090", bridge.Admin, "/run/secrets/bridge/key", "key", "https://id.example.com", realm.issuer,
		"clientSecret: {file: /run/secrets/bridge/client-secret}", "clientAssertion: {file: token}", "audience: [stock]", "audience: [orders]")))
	var err error
	bridge.Process, err = r.Run(nil, harness.Binary(), "serve", "--config", "sidecar.yaml")
	harness.Must(t, err)
	harness.Must(t, bridge.WaitReady())

	at := func(address string) string { return strings.Replace(address, ":", ", port_value: ", 1) }
	harness.Must(t, r.WriteFile("sidecar-envoy.yaml", edit(t, strings.ReplaceAll(read(t, example+"envoy.yaml"), "/run/authzbridge", r.Dir),
		at("0.0.0.0:10000"), at(inbound), at("127.0.0.1:10001"), at(outbound), at("127.0.0.1:8000"), at(r.App.Address),
		at("stock.example.com:80"), at(r.App.Address), at("reports.example.com:80"), at(r.App.Address))))
	program, err := rig.Tool("envoy", "make envoy")
	harness.Must(t, err)
	envoy, err := r.Run(nil, program, "--config-path", "sidecar-envoy.yaml", "--disable-hot-restart", "--concurrency", "1")
	harness.Must(t, err)
	harness.Must(t, envoy.WaitFor(func() error { return r.Do(rig.Call{Target: "http://" + inbound + "/"}).Err }))

	arrives := func(call rig.Call, as string) (token string) {
		t.Helper()
		result := r.Do(call)
		if result.Echo == nil || result.Echo.Claim("preferred_username") != as || result.Echo.Claim("azp") != "bridge" {
			t.Fatalf("%s: want the bridge's token for %s, got %s\n%s", call.Host, as, result, bridge.Output())
		}
		return strings.TrimPrefix(result.Echo.Header.Get("Authorization"), "Bearer ")
	}
	given := arrives(rig.Call{Target: "http://" + inbound + "/", Host: "orders.example.com", Token: realm.personsTokens(t).AccessToken}, username)
	viaSidecar := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: outbound})}
	if arrives(rig.Call{Target: "http://stock.example.com/", Token: given, Transport: viaSidecar}, username) == given {
		t.Error("the application's token was passed on as it was")
	}
	arrives(rig.Call{Target: "http://reports.example.com/", Transport: viaSidecar}, "service-account-bridge")
	harness.Denied(t, r.Do(rig.Call{Target: "http://" + inbound + "/", Host: "reports.example.com"}), http.StatusForbidden, "route_unknown")
}

// trustServiceAccount starts an API server, has the client "bridge" take the tokens of one of its
// accounts, and returns such a token.
func (r *realm) trustServiceAccount(t *testing.T, servers *rig.Rig) string {
	const install = "make test-sidecar"
	cert := r.ca.Issue(t, "apiserver")
	cluster, err := apiserver.Start(servers, apiserver.TLS{CertFile: cert.CertFile, KeyFile: cert.KeyFile, CAFile: r.ca.CertFile}, install)
	harness.Must(t, err)
	program, err := rig.Tool("kubectl", install)
	harness.Must(t, err)
	kubectl := func(args string) string {
		output, err := cluster.Command(program, strings.Fields(args)...).CombinedOutput()
		if err != nil {
			t.Fatal(string(output), err)
		}
		return string(output)
	}
	kubectl("create clusterrolebinding keys --clusterrole=system:service-account-issuer-discovery --group=system:unauthenticated")
	kubectl("create namespace shop")
	kubectl("create serviceaccount orders --namespace=shop")

	r.admin(t, http.MethodPost, "/identity-provider/instances", fmt.Sprintf(`{"alias": "cluster", "providerId": "kubernetes", "config": {"issuer": "https://%s"}}`, cluster.Address))
	r.editBridge(t, `{"serviceAccountsEnabled": true, "clientAuthenticatorType": "federated-jwt",
		"attributes": {"jwt.credential.issuer": "cluster", "jwt.credential.sub": "system:serviceaccount:shop:orders"}}`)
	return kubectl("create token orders --namespace=shop --duration=10m --audience=" + r.issuer)
}
