package weather

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// envoyStats returns those of Envoy's statistics that match the filter and are not zero.
func envoyStats(r *rig.Rig, filter string) (lines []string) {
	for line := range strings.Lines(string(r.Do(rig.Call{Target: "http://" + r.Envoy.Admin + "/stats?filter=" + filter}).Body)) {
		if !strings.HasSuffix(line, ": 0\n") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestAKilledReplicaOfTwoCostsNothingWhileEnvoyStillListsIt(t *testing.T) {
	for _, file := range []string{"envoy.yaml", "hold.yaml", "mixed.yaml"} {
		t.Run(file, func(t *testing.T) {
			r := harness.Start(t, rig.Options{Envoy: file, Replicas: 2, Redis: true, Retries: true})
			stop := harness.Load(t, r, 24)
			time.Sleep(700 * time.Millisecond)
			r.Bridges()[0].Kill()
			time.Sleep(1500 * time.Millisecond)
			t.Logf("%d requests", stop())
			harness.NoDrops(t, r)
			if ejected := envoyStats(r, "ejections_enforced_total"); len(ejected) == 0 {
				t.Error("the dead replica was not ejected")
			}
		})
	}
}

func TestTheBridgesOwnRefusalsAreNotRetriedAndEjectNobody(t *testing.T) {
	for _, file := range []string{"envoy.yaml", "hold.yaml"} {
		t.Run(file, func(t *testing.T) {
			r := harness.Start(t, rig.Options{Envoy: file, Replicas: 2, Redis: true, Retries: true, Config: rig.DefaultConfig + "check: {wait: 0s}\n"})
			r.Provider.Set(func(o *idp.Options) {
				o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
					idp.Refuse(w, http.StatusBadRequest, "invalid_client")
					return true
				}
			})
			for i := range 30 {
				token := r.Provider.APIToken(fmt.Sprint(i))
				result := r.Do(rig.Call{Method: http.MethodPost, Token: token, Body: []byte("order"), NoFollow: true})
				if slowPath := result.Header.Get("Location"); slowPath != "" {
					harness.Denied(t, r.Do(rig.Call{Method: http.MethodPost, Target: slowPath, Token: token}), http.StatusServiceUnavailable, "body_lost")
				} else if result.Code != "provider_misconfigured" {
					t.Fatalf("got %s", result)
				}
			}
			if stats := envoyStats(r, "ejections_enforced_total|upstream_rq_retry$"); len(stats) > 0 {
				t.Errorf("Envoy counts %v", stats)
			}
		})
	}
}

func TestWithoutRetriesAsOnCiliumAKilledReplicaKeepsItsShare(t *testing.T) {
	r := harness.Start(t, rig.Options{Replicas: 2, Redis: true})
	r.Bridges()[0].Kill()
	for range 40 {
		r.Do(rig.Call{})
	}
	if failed, err := r.Envoy.FailedChecks(); failed != 20 {
		t.Errorf("Envoy counts %d failed Checks of 40, want half (error: %v)", failed, err)
	}
}

func TestTheSidecarsEnvoyWaitsForAKilledBridgeToRestart(t *testing.T) {
	dir, err := os.MkdirTemp("", "sockets") // t.TempDir is too long for a socket's name
	harness.Must(t, err)
	defer os.RemoveAll(dir)
	r := harness.Start(t, rig.Options{
		Envoy: "../kubernetes/sidecar/envoy.yaml", Retries: true,
		EditEnvoy: strings.NewReplacer(
			"/run/authzbridge", dir, "0.0.0.0", "127.0.0.1", "port_value: 8000", "port_value: 3000",
			"bridge_", "sidecar_", // or the rig would point these clusters at its own replicas
			"static_resources:", "admin: {address: {socket_address: {address: 127.0.0.1, port_value: 9901}}}\nstatic_resources:").Replace,
		Config: rig.DefaultConfig + "check: {budget: 10s}\n" +
			fmt.Sprintf(`listen: {admin: "$ADMIN", grpc: "unix:%[1]s/grpc.sock", public: "unix:%[1]s/public.sock"}`, dir),
	})
	stop := harness.Load(t, r, 12)
	time.Sleep(200 * time.Millisecond)
	r.Bridges()[0].Kill()
	time.Sleep(time.Second)
	_, err = r.StartBridge()
	harness.Must(t, err)
	stop()
	harness.NoDrops(t, r)
}

func TestALoginsCallbackIsNotSentAgainOnceAReplicaHasSeenIt(t *testing.T) {
	for _, file := range []string{"envoy.yaml", "hold.yaml", "mixed.yaml"} {
		r := harness.Start(t, rig.Options{Envoy: file, Retries: true})
		var seen atomic.Int64
		dying := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			seen.Add(1)
			panic(http.ErrAbortHandler)
		}))
		t.Cleanup(dying.Close)
		b := *r.Bridges()[0]
		b.Public = dying.Listener.Addr().String()
		harness.Must(t, r.Route(&b))
		harness.Eventually(t, 5*time.Second, func() error { // Envoy's worker learns of the change a little later
			if seen.Store(0); r.Do(rig.Call{Target: "/_bridge/exchange"}).Code != "" || seen.Load() != 4 {
				return fmt.Errorf("%s: the slow path was tried %d times", file, seen.Load())
			}
			return nil
		})
		seen.Store(0)
		if r.Do(rig.Call{Target: "/_bridge/callback?code=a"}); seen.Load() != 1 {
			t.Errorf("%s: the callback was sent %d times", file, seen.Load())
		}
	}
}
