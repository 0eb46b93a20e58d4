package monitoring

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// An alert counts once it is pending. How long it must then last is tested by promtool.
func TestEachAlertIsRaisedByItsRealFault(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Binary: withLogCollector(t), Redis: true, Unready: true, Provider: idp.Options{Cold: time.Second},
		Config: rig.DefaultConfig + `  - {name: orders, hosts: orders.example.com, exchange: {scopes: read}}
readiness: {deadline: 1s}
teams: {shop: {hosts: shop.example.com}}
routesFrom: {directory: routes}
log: {audit: true}`,
		Prepare: func(r *rig.Rig) error { r.Provider.Stop(); return r.WriteFile("routes/shop/routes.yaml", "routes: []") },
	})
	bridge, p := r.Bridges()[0], startPrometheus(t, r)
	raised := map[string]bool{}
	// A rate needs a counter that moves between scrapes, so cause is repeated.
	raise := func(name string, cause func()) {
		t.Helper()
		raised[name] = true
		harness.Eventually(t, 30*time.Second, func() error {
			if cause != nil {
				cause()
			}
			return p.has(`ALERTS{alertname="Authzbridge` + name + `"}`)
		})
	}
	cold := func(call rig.Call) func() {
		return func() { call.Token, call.NoFollow = r.Provider.APIToken(rand.Text()), true; r.Do(call) }
	}

	raise("GateStalled", nil)
	raise("NoReadyReplica", nil)

	harness.Must(t, r.Provider.Start())
	harness.Must(t, bridge.WaitReady())
	harness.Deliver(t, r, "healthy", rig.Call{})
	harness.Eventually(t, 30*time.Second, func() error {
		r.Do(rig.Call{Token: r.Provider.APIToken("healthy")})
		if alerts, err := p.query("ALERTS"); err != nil || len(alerts) > 0 {
			return fmt.Errorf("a healthy bridge has alerts %v (error: %w)", alerts, err)
		}
		return p.has(`rate(authzbridge_decisions_total{outcome="allow"}[1m]) > 0`)
	})

	raise("RedirectsNotFollowed", cold(rig.Call{}))
	raise("ColdRequestsRefused", cold(rig.Call{Header: http.Header{"Content-Type": {"application/grpc"}}, Method: http.MethodPost}))
	raise("ChecksAbandoned", func() { abandonCheck(t, r) })
	raise("GatewayClockBehind", func() { check(t.Context(), t, r, timestamppb.New(time.Now().Add(-time.Minute))) })
	raise("SlowPathFiltered", func() { r.Do(rig.Call{Target: "http://" + bridge.Hold + "/check/_bridge/exchange"}) })
	raise("KeysDiffer", func() { r.Do(rig.Call{Target: "/_bridge/exchange?t=AQ" + strings.Repeat("A", 62)}) })
	for name, code := range map[string]string{"ProviderFailing": "server_error", "ProviderMisconfigured": "invalid_client"} {
		r.Provider.Set(func(o *idp.Options) {
			o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				idp.Refuse(w, http.StatusBadRequest, code)
				return true
			}
		})
		raise(name, cold(rig.Call{}))
	}
	raise("RouteRefusesEveryone", func() { r.Do(rig.Call{Host: "orders.example.com", Token: "not-a-token"}) })
	raise("LimitReached", func() { crowdAdminPort(t, bridge) })
	harness.Must(t, r.WriteFile("routes/shop/routes.yaml", "routes: ["))
	raise("TeamRoutesRefused", nil)
	raise("AuditLinesLost", func() { r.Do(rig.Call{Host: collectorEndsAt}) })
	r.Redis.Kill()
	raise("GateDegraded", nil)
	harness.Must(t, bridge.WriteConfig("routes: []"))
	raise("ConfigInvalid", nil)
	bridge.Kill()
	raise("NoReadyReplica", nil)
	raise("GatewayDropsChecks", func() { r.Do(rig.Call{}) })

	_, rules := shipped(t, "deploy/monitoring/alerts.yaml")
	all := map[string]bool{}
	for _, m := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(rules, -1) {
		all[strings.TrimPrefix(string(m[1]), "Authzbridge")] = true
	}
	if !maps.Equal(raised, all) {
		t.Errorf("raised %v, but the file has %v", raised, all)
	}
}

// collectorEndsAt is a host whose name in a line ends the program that reads the log.
const collectorEndsAt = "last-line.example.com"

// withLogCollector returns a script that runs the bridge with its log in a pipe.
func withLogCollector(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "authzbridge")
	script := fmt.Sprintf("#!/usr/bin/env bash\nexec %q \"$@\" 2> >(exec sed /%s/q)\n", harness.Binary(), collectorEndsAt)
	harness.Must(t, os.WriteFile(path, []byte(script), 0o700))
	return path
}

// crowdAdminPort opens more connections than the listener keeps.
func crowdAdminPort(t *testing.T, bridge *rig.Bridge) {
	for range 200 {
		conn, err := net.Dial("tcp", bridge.Admin)
		harness.Must(t, err)
		defer conn.Close()
	}
	time.Sleep(200 * time.Millisecond)
}

// abandonCheck hangs up on a cold Check while the bridge is still waiting for the provider.
func abandonCheck(t *testing.T, r *rig.Rig) {
	// A deadline would be passed on, and the bridge would answer inside it.
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	time.AfterFunc(50*time.Millisecond, hangUp)
	check(ctx, t, r, nil)
}

// check sends a cold Check with this stamp. It cannot be redirected, so the bridge waits all that it may.
func check(ctx context.Context, t *testing.T, r *rig.Rig, stamp *timestamppb.Timestamp) {
	conn, err := grpc.NewClient(r.Bridges()[0].GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	request := &authv3.AttributeContext_HttpRequest{
		Method: http.MethodPost, Host: "localhost", Path: "/", Headers: map[string]string{"authorization": "Bearer " + r.Provider.APIToken(rand.Text())},
	}
	_, _ = authv3.NewAuthorizationClient(conn).Check(ctx, &authv3.CheckRequest{ // only its effect on the metrics matters
		Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{Time: stamp, Http: request}},
	})
}
