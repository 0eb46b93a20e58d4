package kubernetes

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/readiness"
)

const ordersSpec = "hosts: [127.0.0.1], exchange: {provider: idp, scopes: [read]}"

// The CRD belongs to the whole cluster, so one installation of the chart serves all of these.
func TestBridgeRoutes(t *testing.T) {
	t.Parallel()
	platform := newNamespace(t)
	platform.install("cilium-kanidm", "--set-json=config.routesFrom={\"kubernetes\":{}}",
		`--set-json=config.teams={"shop":{"hosts":["shop.example.com"]}}`)
	mustRun(t, platform.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd/bridgeroutes.authzbridge.github.io"))

	t.Run("need only the least access", func(t *testing.T) { testAccess(t, platform) })
	t.Run("take the manual's example", testManualsObject)
	t.Run("change under load with no drop", func(t *testing.T) { testChanges(t, startWatchers(t, platform, 3, false)) })
	t.Run("say in their status what is wrong", func(t *testing.T) { testStatus(t, startWatchers(t, platform, 3, false)) })
	t.Run("hold a replica until the first list, and then outlast the server", func(t *testing.T) { testOutage(t, startWatchers(t, platform, 1, true)) })
}

func TestWithoutBridgeRoutesTheChartGrantsAndMountsNothing(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	if manifests := mustRun(t, n.template("cilium-kanidm")); strings.Contains(manifests, "bridgeroutes") {
		t.Error("the chart has the CRD, or a role for it")
	}
	n.install("cilium-kanidm")
	if *n.deployment().Spec.Template.Spec.AutomountServiceAccountToken {
		t.Error("the pod mounts a token")
	}
}

func testAccess(t *testing.T, platform namespace) {
	if !*platform.deployment().Spec.Template.Spec.AutomountServiceAccountToken {
		t.Error("the pod mounts no token")
	}
	granted := func(account string) string {
		list := mustRun(t, platform.kubectl("auth", "can-i", "--list", "--no-headers", "--as=system:serviceaccount:"+platform.name+":"+account))
		return regexp.MustCompile(` +`).ReplaceAllString(list, " ")
	}
	var extra []string
	anyones := granted("default")
	for line := range strings.Lines(granted("authzbridge")) {
		if !strings.Contains(anyones, line) {
			extra = append(extra, line)
		}
	}
	if got, want := strings.Join(extra, ""), "bridgeroutes.authzbridge.github.io [] [] [list watch]\nbridgeroutes.authzbridge.github.io/status [] [] [patch]\n"; got != want {
		t.Errorf("the account may do:\n%swant:\n%s", got, want)
	}
}

func testManualsObject(t *testing.T) {
	manual, err := os.ReadFile(repository + "/docs/teams.md")
	harness.Must(t, err)
	n := newNamespace(t)
	object := regexp.MustCompile("(?s)```yaml\n(apiVersion.*?)```").FindSubmatch(manual)[1]
	mustRun(t, withInput(n.apply("--dry-run=server", "--filename=-"), strings.Replace(string(object), "namespace: shop", "namespace: "+n.name, 1)))
}

func testChanges(t *testing.T, w *watchers) {
	w.shop.route("api", ordersSpec)
	w.eachReplica(rig.Call{Token: w.Provider.APIToken("ada")}, "")
	stop := harness.Load(t, w.Rig, 2)

	admin := rig.Call{Host: "wiki.test", Target: "/admin"}
	w.wiki.route("home", "hosts: [wiki.test], public: true")
	w.eachReplica(admin, "")
	w.wiki.route("api", "hosts: [wiki.test], pathPrefix: /admin, exchange: {provider: idp, scopes: [read]}")
	t.Logf("a new object was in force on every replica %s after kubectl returned", w.eachReplica(admin, "token_missing"))

	// It reaches for the other team's host, and its last good version stays.
	w.wiki.route("api", "hosts: [127.0.0.1], pathPrefix: /load, public: true")
	w.wiki.awaitStatus("Invalid", `spec.hosts`)
	w.eachReplica(admin, "token_missing")

	// A replica that never saw the good version cannot tell what it covered.
	w.wiki.route("api", "hosts: [wiki.test], pathPrefix: /admin, exchnage: {}")
	w.wiki.awaitStatus("Invalid", `spec.exchnage: unknown key`)
	harness.Must(t, w.Roll())
	w.eachReplica(admin, "route_invalid")

	mustRun(t, w.wiki.kubectl("delete", "bridgeroute/api"))
	w.eachReplica(admin, "")
	stop()
	harness.NoDrops(t, w.Rig)
}

func testStatus(t *testing.T, w *watchers) {
	stranger := w.newTeam()
	stranger.route("api", ordersSpec)
	stranger.awaitStatus("WaitingForTeam", stranger.name)

	w.shop.route("api", ordersSpec)
	mustRun(t, w.shop.kubectl("wait", "--for=condition=Ready", "--timeout=1m", "bridgeroute/api"))
	if table := mustRun(t, w.shop.kubectl("get", "bridgeroutes")); !regexp.MustCompile(`READY +REASON.*\napi .*127.0.0.1.* True +Accepted`).MatchString(table) {
		t.Errorf("kubectl shows:\n%s", table)
	}
	w.shop.route("api", ordersSpec+`, allow: "claims.sub = 'ada'"`)
	w.shop.awaitStatus("Invalid", "spec.allow")
	w.shop.route("api", "hosts: [127.0.0.1], exchange: {provider: absent, scopes: [read]}")
	w.shop.awaitStatus("WaitingForProvider", "provider absent")
	w.shop.route("api", ordersSpec)
	w.shop.awaitStatus("Accepted", "")

	w.shop.route("other", "host: 127.0.0.1")
	w.shop.awaitStatus("TeamDenied", "")
	mustRun(t, w.shop.kubectl("delete", "bridgeroute/other"))
	w.shop.awaitStatus("Accepted", "")

	// A write that changes nothing makes no new version, so it is the server's count that shows one.
	before := statusWrites(t, w.shop)
	harness.Must(t, w.Roll())
	time.Sleep(2 * time.Second)
	if after := statusWrites(t, w.shop); after != before || before == "" {
		t.Errorf("replicas wrote a status that had not changed; the counts were:\n%sand are:\n%s", before, after)
	}
}

func statusWrites(t *testing.T, n team) string {
	counts := regexp.MustCompile(`apiserver_request_total\{.*resource="bridgeroutes".*subresource="status".*\n`)
	return strings.Join(counts.FindAllString(mustRun(t, n.kubectl("get", "--raw=/metrics")), -1), "")
}

func testOutage(t *testing.T, w *watchers) {
	servable := func(ready bool, state readiness.State) {
		t.Helper()
		harness.Eventually(t, 90*time.Second, func() error {
			status, err := w.Bridges()[0].Readiness()
			for _, gate := range status.Gates {
				named := state == readiness.Passed || strings.Contains(gate.Message, "BridgeRoutes")
				if gate.Name == readiness.Servable && gate.State == state && status.Ready == ready && named {
					return nil
				}
			}
			return fmt.Errorf("want Servable to be %v, got %+v (%w)", state, status, err)
		})
	}
	w.shop.route("api", ordersSpec)
	servable(false, readiness.Stalled) // the deadline does not waive it

	w.server.Mend()
	servable(true, readiness.Passed)
	harness.Deliver(t, w.Rig, "ada", rig.Call{})

	w.server.Cut()
	servable(true, readiness.Degraded)
	harness.Deliver(t, w.Rig, "bob", rig.Call{})
	mustRun(t, w.shop.kubectl("delete", "bridgeroute/api"))

	w.server.Mend()
	servable(true, readiness.Passed)
	w.eachReplica(rig.Call{}, "route_unknown")
}
