package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// holdChecks returns how many decisions the replicas have made over one protocol.
func holdChecks(t *testing.T, r *rig.Rig, protocol string) (sum int) {
	for _, b := range r.Bridges() {
		n, err := b.Metric("authzbridge_check_duration_seconds_count", `protocol="`+protocol+`"`)
		harness.Must(t, err)
		sum += int(n)
	}
	return sum
}

func TestHoldModeKeepsTheContract(t *testing.T) {
	opts := contract.Options("http")
	opts.Envoy = "hold.yaml"
	r := harness.Cluster(t, opts)
	g := contract.Gateway{Rig: r, Mode: contract.Hold, Address: r.Envoy.Address}
	g.Run(t)
	t.Run("a denial carries Envoy's request id", func(t *testing.T) {
		// Envoy's ids are UUIDs. The bridge's own, for a request that brings none, have no dashes.
		result := g.Do(rig.Call{})
		if !regexp.MustCompile(`"requestId":"[0-9a-f]{8}-`).Match(result.Body) {
			t.Errorf("got %s", result)
		}
	})
	t.Run("a referrer that holds a ticket is removed", func(t *testing.T) {
		for referer, kept := range map[string]bool{"http://api.example.com/_bridge/exchange?t=x": false, "http://api.example.com/a": true} {
			result := g.Do(rig.Call{Target: "/public", Header: http.Header{"Referer": {referer}}})
			if result.Echo == nil || (result.Echo.Header.Get("Referer") == referer) != kept {
				t.Errorf("%s: want kept = %t, got %s", referer, kept, result)
			}
		}
	})
	t.Run("a gRPC caller is told to retry, and when", func(t *testing.T) {
		result := g.Do(rig.Call{
			Method: http.MethodPost, Host: contract.FaultsHost, Target: "/down", Token: g.Rig.Provider.APIToken("grpc"),
			Header: http.Header{"Content-Type": {"application/grpc"}},
		})
		if result.Header.Get("Grpc-Status") != "14" || result.Header.Get("Grpc-Retry-Pushback-Ms") == "" {
			t.Errorf("want UNAVAILABLE with pushback, got %v", result.Header)
		}
	})
	t.Run("a gateway's list must have the very name that the bridge sets", func(t *testing.T) {
		for copies, want := range map[string]string{"authorization,X-User": "", "authorization,x_user": "gateway_misconfigured"} {
			target := "http://" + r.Bridges()[0].Hold + "/check;authzbridge-copies=" + copies + "/"
			if result := r.Do(rig.Call{Target: target, Host: contract.APIHost, Token: r.Provider.APIToken("listed")}); result.Err != nil || result.Code != want {
				t.Errorf("%s: want the code %q, got %s", copies, want, result)
			}
		}
	})
	t.Run("X-Forwarded-Uri twice is refused on /forward-auth", func(t *testing.T) {
		harness.Denied(t, r.Do(rig.Call{Target: "http://" + r.Bridges()[0].Hold + "/forward-auth", Header: http.Header{
			"X-Forwarded-Host": {contract.APIHost}, "X-Forwarded-Method": {"GET"}, "X-Forwarded-Uri": {"/public/", "/admin"},
		}}), http.StatusBadRequest, "request_malformed")
	})
	harness.NoDrops(t, g.Rig)
	g.RunLifecycle(t, http.StatusForbidden)
}

func TestHoldModeAnswersBeforeEnvoyGivesUpOnASilentProvider(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Envoy: "hold.yaml", Provider: idp.Options{Cold: time.Minute, Warm: time.Minute}})
	harness.Denied(t, r.Do(rig.Call{Token: r.Provider.APIToken("patient")}), http.StatusTooManyRequests, "provider_unavailable")
	harness.NoDrops(t, r)
}

func TestHoldModeDropsNothingInARollingRestart(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Envoy: "hold.yaml"})
	stop := harness.Load(t, r, 8)
	harness.Must(t, r.Roll())
	stop()
	if holdChecks(t, r, "http") == 0 {
		t.Error("no request reached a new replica")
	}
	harness.NoDrops(t, r)
}

func TestMixedModeRedirectsGetAndHeadAndHoldsTheRest(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Envoy: "mixed.yaml", Config: rig.DefaultConfig + "check: {wait: 0s}\n"})
	for name, c := range map[string]struct {
		call rig.Call
		held bool
	}{
		"GET":       {rig.Call{}, false},
		"HEAD":      {rig.Call{Method: http.MethodHead}, false},
		"POST":      {rig.Call{Method: http.MethodPost, Body: []byte("order")}, true},
		"DELETE":    {rig.Call{Method: http.MethodDelete}, true},
		"gRPC":      {rig.Call{Method: http.MethodPost, Header: http.Header{"Content-Type": {"application/grpc"}}}, true},
		"WebSocket": {rig.Call{Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			if result := r.Do(c.call); result.Code != "token_missing" {
				t.Errorf("with no token, got %s", result)
			}

			grpcBefore, heldBefore := holdChecks(t, r, "grpc"), holdChecks(t, r, "http")
			c.call.Token = r.Provider.APIToken(name)
			result := r.Do(c.call)
			if name != "HEAD" && name != "WebSocket" { // their answers have no body, and so no echo
				harness.Intact(t, result, c.call, name)
			}
			if result.Header.Get(rig.AppHeader) == "" || (len(result.Hops) == 1) != c.held {
				t.Errorf("want held = %t, got %s", c.held, result)
			}
			byGRPC, byHold := holdChecks(t, r, "grpc")-grpcBefore, holdChecks(t, r, "http")-heldBefore
			if (byGRPC > 0) == c.held || (byHold > 0) != c.held {
				t.Errorf("want held = %t, got %d gRPC and %d HTTP checks", c.held, byGRPC, byHold)
			}
		})
	}
	harness.NoDrops(t, r)
}

func TestGRPCCheckHoldsWhenItsBudgetIsRaised(t *testing.T) {
	const service = "envoy_grpc: {cluster_name: bridge_grpc}\n"
	r := harness.Cluster(t, rig.Options{
		Config:    rig.DefaultConfig + "check: {budget: 10s}\n",
		EditEnvoy: strings.NewReplacer(service, service+"                timeout: 10s\n").Replace,
		Provider:  idp.Options{Cold: time.Second},
	})
	harness.Each(12, 12, func(i int) {
		harness.Deliver(t, r, fmt.Sprint("held-", i), rig.Call{Method: http.MethodPost, Body: []byte("order"), NoFollow: true})
	})
	harness.NoDrops(t, r)
}
