package kubernetes

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const watchersConfig = `
providers:
  idp: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app}
  absent: {issuer: "$ISSUER/absent", clientId: app, optional: true}
teams:
  %[1]s: {hosts: [127.0.0.1], providers: [idp, absent], audiences: [app]}
  %[2]s: {hosts: [wiki.test], providers: [idp], audiences: [app]}
routesFrom: {kubernetes: {selector: bridge=%[1]s}}
readiness: {deadline: 1s}
check: {budget: 5s}
`

// watchers are replicas behind Envoy that watch BridgeRoutes as the chart's service account.
type watchers struct {
	*rig.Rig
	t          *testing.T
	shop, wiki team
	// server is their way to the API server.
	server *rig.DelayProxy
}

// team is a namespace, and the label by which one test's replicas select its objects.
type team struct {
	namespace
	label string
}

// startWatchers gives Envoy 5 s, as the API server and the other tests can starve a small machine.
func startWatchers(t *testing.T, platform namespace, replicas int, cutOff bool) *watchers {
	w := &watchers{t: t}
	shop := newNamespace(t)
	w.shop = team{shop, shop.name}
	w.wiki = w.newTeam()
	token := strings.TrimSpace(mustRun(t, platform.kubectl("create", "token", "authzbridge")))
	w.Rig = harness.Start(t, rig.Options{
		Config: fmt.Sprintf(watchersConfig, w.shop.name, w.wiki.name), Env: []string{"KUBECONFIG=kubeconfig"}, Replicas: replicas, Unready: cutOff,
		EditEnvoy: harness.CheckTimeout(5 * time.Second),
		Prepare: func(r *rig.Rig) (err error) {
			if w.server, err = r.StartDelayProxy(suite.cluster.Address); err != nil {
				return err
			}
			if cutOff {
				w.server.Cut()
			}
			return r.WriteFile("kubeconfig", suite.cluster.Kubeconfig(w.server.Address, token))
		},
	})
	return w
}

func (w *watchers) newTeam() team { return team{newNamespace(w.t), w.shop.label} }

// eachReplica waits until all answer call with this code, or allow it, and returns how long that took.
func (w *watchers) eachReplica(call rig.Call, code string) time.Duration {
	w.t.Helper()
	start := time.Now()
	for _, b := range w.Bridges() {
		harness.Eventually(w.t, 30*time.Second, func() error {
			result := w.Do(rig.Call{Target: "http://" + b.Hold + "/check" + cmp.Or(call.Target, "/"), Host: cmp.Or(call.Host, "127.0.0.1"), Token: call.Token})
			if result.Code != code || code == "" && result.Status != http.StatusOK {
				return fmt.Errorf("want %q, got %s", code, result)
			}
			return nil
		})
	}
	return time.Since(start)
}

// route creates or replaces a BridgeRoute.
func (n team) route(name, spec string) {
	n.t.Helper()
	mustRun(n.t, withInput(n.apply("--filename=-"), fmt.Sprintf(
		"apiVersion: authzbridge.github.io/v1alpha1\nkind: BridgeRoute\nmetadata: {name: %s, labels: {bridge: %s}}\nspec: {%s}", name, n.label, spec)))
}

type bridgeRoute struct {
	Metadata metav1.ObjectMeta
	Status   struct {
		ObservedGeneration int64
		Conditions         []metav1.Condition
	}
}

// awaitStatus waits until the status of the object "api" is about its newest generation, and says this.
func (n team) awaitStatus(reason, says string) {
	n.t.Helper()
	harness.Eventually(n.t, 30*time.Second, func() error {
		o := get[bridgeRoute](n.namespace, "bridgeroute/api")
		ready := meta.FindStatusCondition(o.Status.Conditions, "Ready")
		if ready == nil || o.Status.ObservedGeneration != o.Metadata.Generation || ready.Reason != reason ||
			!strings.Contains(ready.Message, says) || (ready.Status == metav1.ConditionTrue) != (reason == "Accepted") {
			return fmt.Errorf("want %s and %q at generation %d, got %+v", reason, says, o.Metadata.Generation, o.Status)
		}
		return nil
	})
}
