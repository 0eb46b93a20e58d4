package weather

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// A burst takes both cores for over a second, and whatever else runs on the machine can then keep a
// process off them for 200 ms. So Envoy and Redis get longer unless -real-timeouts is set, while the
// bridge keeps its budget. docs/bad-weather.md has the figures with that flag.
func TestThreeHundredLargeColdTokensAtOnceAreAllDelivered(t *testing.T) {
	opts := rig.Options{Provider: idp.Options{Padding: 12 << 10}}
	if !*realTimeouts {
		opts.EditEnvoy = harness.CheckTimeout(time.Second)
		opts.Prepare = func(r *rig.Rig) error {
			r.Config += `redis: {url: "redis://` + r.Redis.Address + `", timeout: 1s}`
			return nil
		}
	}
	r := harness.Cluster(t, opts)
	label := strings.Repeat("x", 9<<10)
	for run := range 10 {
		calls := make([]rig.Call, 300)
		for i := range calls {
			calls[i].Token = r.Provider.APITokenWith(fmt.Sprint(run, "-", i), jwt.MapClaims{"label": label})
		}
		send(r, len(calls), 0, func(i int) rig.Call { return calls[i] }).wantDelivered(t)
	}
	if exchanges := r.Provider.Stats().Exchanges; exchanges != 3000 {
		t.Errorf("3,000 tokens took %d exchanges", exchanges)
	}
	harness.NoDrops(t, r)
}

// rush sends one replica a Check for each account at once, each with 3 s of its budget gone. It returns
// the slow path's address for those that were redirected.
func rush(t *testing.T, r *rig.Rig, b *rig.Bridge, accounts []string) map[string]string {
	conn, err := grpc.NewClient(b.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	var mu sync.Mutex
	redirected := map[string]string{}
	harness.Each(len(accounts), len(accounts), func(i int) {
		reply, err := authv3.NewAuthorizationClient(conn).Check(t.Context(), &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
			Request: &authv3.AttributeContext_Request{Time: timestamppb.New(time.Now().Add(-3 * time.Second)), Http: &authv3.AttributeContext_HttpRequest{
				Method: http.MethodGet, Host: "localhost", Path: "/", Headers: map[string]string{"authorization": "Bearer " + r.Provider.APIToken(accounts[i])},
			}},
		}})
		mu.Lock()
		defer mu.Unlock()
		for _, h := range reply.GetDeniedResponse().GetHeaders() {
			if h.GetHeader().GetKey() == "location" {
				redirected[accounts[i]] = h.GetHeader().GetValue()
			}
		}
		if reply.GetOkResponse() == nil && redirected[accounts[i]] == "" {
			t.Errorf("%s got %v (error: %v)", accounts[i], reply, err)
		}
	})
	return redirected
}

// startPatientReplicas has a budget so long that only a Check's stamp makes it late.
func startPatientReplicas(t *testing.T) (r *rig.Rig, accounts []string) {
	opts := rig.Options{Replicas: 3, Config: rig.DefaultConfig + "check: {budget: 10s}\n", Provider: idp.Options{Cold: -1, Warm: -1}}
	r, _ = redisRig(t, opts, redisFirstRights+redisEventRights)
	for _, b := range r.Bridges() {
		redisAwaitMetric(t, b, "authzbridge_redis_events", func(n float64) bool { return n == 1 })
	}
	for i := range 100 {
		accounts = append(accounts, fmt.Sprint("caller-", i))
	}
	return r, accounts
}

func TestInARushALateCheckSkipsRedisUnlessItIsComingBackFromTheSlowPath(t *testing.T) {
	r, accounts := startPatientReplicas(t)
	first, second, third := r.Bridges()[0], r.Bridges()[1], r.Bridges()[2]
	harness.Each(len(accounts), 10, func(i int) { redisAsk(r, first, accounts[i]) })
	time.Sleep(5 * time.Second) // until the other replicas have forgotten that these were stored

	var returning []string
	for account, location := range rush(t, r, second, accounts) {
		call := rig.Call{Target: "http://" + first.Public + location, Host: "localhost", Token: r.Provider.APIToken(account), NoFollow: true}
		if result := r.Do(call); result.Code != "exchange_done" {
			t.Fatalf("the slow path gave %s", result)
		}
		returning = append(returning, account)
	}
	if len(returning) == 0 {
		t.Fatal("every late Check asked Redis")
	}
	time.Sleep(200 * time.Millisecond) // a client's way back, in which the announcement arrives
	if again := rush(t, r, third, returning); len(again) > 0 {
		t.Errorf("%d of %d were redirected a second time", len(again), len(returning))
	}
}

func TestATokenIsExchangedAfterARushEvenIfItsClientFollowsNoRedirect(t *testing.T) {
	r, accounts := startPatientReplicas(t)
	if len(rush(t, r, r.Bridges()[0], accounts)) == 0 {
		t.Fatal("none was redirected")
	}
	harness.Eventually(t, 10*time.Second, func() error {
		if n := r.Provider.Stats().Exchanges; n != len(accounts) {
			return fmt.Errorf("%d tokens took %d exchanges", len(accounts), n)
		}
		return nil
	})
}
