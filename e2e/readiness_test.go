package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/readiness"
)

func stopProvider(r *rig.Rig) error {
	r.Provider.Stop()
	return nil
}

func probe(r *rig.Rig, b *rig.Bridge, path string) int {
	return r.Do(rig.Call{Target: "http://" + b.Admin + path}).Status
}

func TestAProviderThatIsDownHoldsReadinessOnlyUntilItFirstAnswers(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: rig.DefaultConfig + "check: {giveUpAfter: 500ms}", Prepare: stopProvider, Unready: true})
	all := func(limit time.Duration, ready bool, state readiness.State, mention string) {
		t.Helper()
		for _, b := range r.Bridges() {
			harness.Eventually(t, limit, gateIs(b, ready, readiness.ProvidersWarmed, state, mention))
		}
	}

	all(10*time.Second, false, readiness.Waiting, "provider idp: 127.0.0.1")
	if b := r.Bridges()[0]; probe(r, b, "/readyz") != http.StatusServiceUnavailable || probe(r, b, "/livez") != http.StatusOK {
		t.Error("a waiting replica must be alive and not ready")
	}

	harness.Must(t, r.Provider.Start())
	all(2*time.Second, true, readiness.Passed, "")
	harness.Deliver(t, r, "warm", rig.Call{})

	r.Provider.Stop()
	for i := range 3 {
		result := r.Do(rig.Call{Token: r.Provider.APIToken(fmt.Sprint("cold-", i))})
		harness.Denied(t, result, http.StatusServiceUnavailable, "provider_unavailable")
		harness.Deliver(t, r, "warm", rig.Call{})
	}
	all(15*time.Second, true, readiness.Degraded, "provider idp")
}

func TestAtTheDeadlineRedisIsWaivedAndAProviderOnlyOnRequest(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Config: rig.DefaultConfig + "readiness: {deadline: 500ms}", Redis: true, Unready: true,
		Prepare: func(r *rig.Rig) error {
			r.Redis.Kill()
			return stopProvider(r)
		},
	})
	strict := r.Bridges()[0]
	r.Config = rig.DefaultConfig + "readiness: {deadline: 500ms, onDeadline: serve}"
	lenient, err := r.StartBridge()
	harness.Must(t, err)

	harness.Eventually(t, 10*time.Second, gateIs(lenient, true, readiness.ProvidersWarmed, readiness.Stalled, "provider idp"))
	harness.Eventually(t, 10*time.Second, gateIs(strict, false, readiness.ProvidersWarmed, readiness.Stalled, "provider idp"))
	harness.Must(t, r.Provider.Start())
	harness.Eventually(t, 5*time.Second, gateIs(strict, true, readiness.Servable, readiness.Stalled, "redis"))
	harness.Deliver(t, r, "alone", rig.Call{})
}

func TestAMistypedKeySetHoldsReadinessUntilItIsMended(t *testing.T) {
	validating := func(path string) string {
		return strings.Replace(rig.DefaultConfig, "exchange:", `validate: {issuer: "$ISSUER", jwksUrl: "$ISSUER/`+path+`"}, exchange:`, 1)
	}
	b := harness.Start(t, rig.Options{Config: validating("typo"), Unready: true}).Bridges()[0]

	harness.Eventually(t, 10*time.Second, gateIs(b, false, readiness.ProvidersWarmed, readiness.Waiting, "check validate.jwksUrl"))
	harness.Must(t, b.WriteConfig(validating("public_key.jwk")))
	harness.Must(t, b.WaitReady())
}

func TestAReplicaThatStopsWhileWaitingNeverLogsThatItsGatePassed(t *testing.T) {
	b := harness.Start(t, rig.Options{Prepare: stopProvider, Unready: true}).Bridges()[0]
	harness.Eventually(t, 10*time.Second, gateIs(b, false, readiness.ProvidersWarmed, readiness.Waiting, "refused"))

	b.Signal(syscall.SIGTERM)
	harness.Must(t, b.Wait())
	if strings.Contains(b.Output(), `"gate":"ProvidersWarmed","state":"passed"`) {
		t.Error("it does")
	}
}

func TestOnSIGTERMAReplicaGoesUnreadyAndServesOn(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "shutdown: {delay: 3s}"})
	b := r.Bridges()[0]
	conn, err := grpc.NewClient(b.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	watch, err := healthv1.NewHealthClient(conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	harness.Must(t, err)
	expect := func(want healthv1.HealthCheckResponse_ServingStatus) {
		t.Helper()
		if got, err := watch.Recv(); got.GetStatus() != want {
			t.Fatalf("want gRPC health %s, got %s (%v)", want, got.GetStatus(), err)
		}
	}

	expect(healthv1.HealthCheckResponse_SERVING)
	b.Signal(syscall.SIGTERM)
	expect(healthv1.HealthCheckResponse_NOT_SERVING)
	if status := probe(r, b, "/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("want /readyz 503, got %d", status)
	}
	harness.Deliver(t, r, "during-the-delay", rig.Call{})

	// The open Watch must not hold the drain until it times out, which would fail the exit.
	harness.Must(t, b.Wait())
}
