package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// Every miss is redirected, so that the counts do not depend on the machine's speed.
const metricsConfig = rig.DefaultConfig + "check: {wait: 0s}\n"

// metricWithin waits for a sum to lie in [low, high], as an answer is sent before it is counted.
func metricWithin(t *testing.T, b *rig.Bridge, low, high float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, 15*time.Second, func() error {
		got, err := b.Metric("authzbridge_"+name, labels...)
		if err == nil && (got < low || got > high) {
			return fmt.Errorf("%s%v is %v, want %v to %v", name, labels, got, low, high)
		}
		return err
	})
}

func metricIs(t *testing.T, b *rig.Bridge, want float64, name string, labels ...string) {
	t.Helper()
	metricWithin(t, b, want, want, name, labels...)
}

func TestMetricsFollowARequestFromColdToWarm(t *testing.T) {
	started := time.Now()
	r := harness.Start(t, rig.Options{Config: metricsConfig})
	b := r.Bridges()[0]
	metricIs(t, b, 0.2, "check_budget_seconds")

	r.Do(rig.Call{})
	metricIs(t, b, 1, "decisions_total", `route="api"`, `outcome="deny"`, `code="token_missing"`)
	metricIs(t, b, 0, "first_success_seconds")

	harness.Deliver(t, r, "billing", rig.Call{})
	metricWithin(t, b, 0.33, time.Since(started).Seconds(), "first_success_seconds")
	first, err := b.Metric("authzbridge_first_success_seconds")
	harness.Must(t, err)
	metricIs(t, b, 1, "decisions_total", `route="api"`, `outcome="redirect"`, `code="exchange_pending"`)
	metricIs(t, b, 1, "decisions_total", `route="api"`, `outcome="redirect"`, `code="exchange_done"`)
	metricIs(t, b, 1, "exchanges_total", `provider="idp"`, `class="ok"`)
	metricWithin(t, b, 0.33, 8, "exchange_duration_seconds_sum", `provider="idp"`)
	metricIs(t, b, 1, "check_duration_seconds_count", `protocol="slow_path"`)
	metricWithin(t, b, 1, 2, "cache_lookups_total", `tier="miss"`) // the slow path may find it done
	metricWithin(t, b, 1, 1<<20, "cache_bytes")

	hits, err := b.Metric("authzbridge_cache_lookups_total", `tier="memory"`)
	harness.Must(t, err)
	harness.Deliver(t, r, "billing", rig.Call{})
	metricIs(t, b, hits+1, "cache_lookups_total", `tier="memory"`)
	metricIs(t, b, 2, "decisions_total", `route="api"`, `outcome="allow"`)
	metricIs(t, b, 4, "check_duration_seconds_bucket", `protocol="grpc"`, `le="0.2"`)
	metricIs(t, b, 1, "exchanges_total")
	metricIs(t, b, first, "first_success_seconds")
	metricIs(t, b, 0, "checks_abandoned_total")
}

func TestMetricsCountAHitInRedis(t *testing.T) {
	r := harness.Start(t, rig.Options{Replicas: 2, Redis: true})
	bridges := r.Bridges()
	for _, b := range bridges {
		harness.Must(t, r.Route(b))
		harness.Deliver(t, r, "billing", rig.Call{})
	}
	metricIs(t, bridges[0], 0, "cache_lookups_total", `tier="redis"`)
	metricIs(t, bridges[1], 1, "cache_lookups_total", `tier="redis"`)
	metricIs(t, bridges[1], 0, "exchanges_total")
}

func TestMetricsCountExchangesByClass(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: strings.Replace(metricsConfig, "clientId: app", "clientId: app, concurrency: 1, queue: 1", 1)})
	b := r.Bridges()[0]
	for class, code := range map[string]string{"rejected": "invalid_grant", "unavailable": "server_error", "misconfigured": "invalid_client", "unusable": ""} {
		r.Provider.Set(func(o *idp.Options) {
			o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				idp.Refuse(w, http.StatusBadRequest, code)
				return true
			}
		})
		r.Do(rig.Call{Token: r.Provider.APIToken(class), NoFollow: true})
		metricIs(t, b, 1, "exchanges_total", `provider="idp"`, `class="`+class+`"`)
	}

	r.Provider.Set(func(o *idp.Options) { o.Intercept, o.Cold = nil, time.Minute })
	for i := range 4 {
		r.Do(rig.Call{Token: r.Provider.APIToken(fmt.Sprint("queued-", i)), NoFollow: true})
	}
	metricIs(t, b, 2, "exchanges_total", `class="overloaded"`)
}

// Envoy would have to time out, which the bridge exists to prevent, so this caller hangs up itself.
func TestMetricsCountAnAbandonedCheck(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "check: {budget: 1m}", Provider: idp.Options{Cold: time.Minute}})
	b := r.Bridges()[0]
	conn, err := grpc.NewClient(b.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go authv3.NewAuthorizationClient(conn).Check(ctx, &authv3.CheckRequest{ //nolint:errcheck // it is cancelled
		Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{Http: &authv3.AttributeContext_HttpRequest{
			Method: http.MethodGet, Host: "localhost", Path: "/", Headers: map[string]string{"authorization": "Bearer " + r.Provider.APIToken("gone")},
		}}},
	})
	metricIs(t, b, 1, "checks_waiting")
	metricIs(t, b, 0, "checks_abandoned_total")
	hangUp()
	metricIs(t, b, 1, "checks_abandoned_total", `protocol="grpc"`)
	metricIs(t, b, 0, "checks_waiting")
}

func TestMetricsCountAHeldCheckThatEnvoyGaveUpOn(t *testing.T) {
	r := harness.Start(t, rig.Options{Envoy: "hold.yaml", Provider: idp.Options{Cold: time.Minute}, EditEnvoy: func(yaml string) string {
		return strings.Replace(yaml, "timeout: 10s", "timeout: 1s", 1)
	}})
	if result := r.Do(rig.Call{Token: r.Provider.APIToken("late")}); result.Status != http.StatusForbidden || len(result.Body) != 0 {
		t.Fatalf("want Envoy's empty 403, got %s", result)
	}
	metricIs(t, r.Bridges()[0], 1, "checks_abandoned_total", `protocol="http"`)
}

func TestMetricsFollowTheGatesThroughEveryState(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Redis: true, Unready: true, Config: rig.DefaultConfig + "readiness: {deadline: 3s}",
		Prepare: func(r *rig.Rig) error { r.Provider.Stop(); return nil },
	})
	b := r.Bridges()[0]
	in := func(gate, state string) {
		t.Helper()
		metricIs(t, b, 1, "gate_state", `gate="`+gate+`"`, `state="`+state+`"`)
		metricIs(t, b, 1, "gate_state", `gate="`+gate+`"`)
	}
	in("ProvidersWarmed", "waiting")
	in("ProvidersWarmed", "stalled")
	metricIs(t, b, 0, "ready")

	harness.Must(t, r.Provider.Start())
	metricIs(t, b, 4, "gate_state", `state="passed"`)
	metricIs(t, b, 1, "redis_up")
	r.Redis.Kill()
	in("Servable", "degraded")
	metricIs(t, b, 0, "redis_up")
	metricIs(t, b, 1, "ready")

	metricIs(t, b, 1, "config_valid")
	harness.Must(t, b.WriteConfig("routes: []"))
	metricIs(t, b, 1, "config_reloads_total", `result="failed"`)
	metricIs(t, b, 0, "config_valid")
}

func TestMetricsGainNoSeriesFromOddRequests(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: strings.Replace(metricsConfig, "api.example.com", `"*.example.com"`, 1), Provider: idp.Options{Warm: -1}})
	b := r.Bridges()[0]
	for i := range 50 {
		odd := fmt.Sprint("odd", i)
		for _, call := range []rig.Call{
			{Host: odd + ".test"},
			{Host: odd + ".example.com", Target: "/" + odd + "?" + odd, Method: "PROPFIND"},
			{Host: odd + "..example.com"},
			{Target: "/" + odd + "/%2e%2e/%22%0a"},
			{Target: "/_bridge/" + odd},
			{Target: "/_bridge/exchange?t=" + odd},
			{Target: "http://" + b.Hold + "/" + odd, Method: odd},
			{Target: "http://" + b.Admin + "/" + odd},
			{Token: odd, Header: http.Header{"X-Request-Id": {odd}}},
		} {
			harness.Must(t, r.Do(call).Err)
		}
	}

	metricWithin(t, b, 400, 450, "decisions_total")
	text, err := b.Metrics()
	harness.Must(t, err)
	if strings.Contains(strings.ToLower(text), "odd") {
		t.Errorf("a request's text is in a label:\n%s", text)
	}
	if series := regexp.MustCompile(`(?m)^authzbridge_decisions_total.*`).FindAllString(text, -1); len(series) > 10 {
		t.Errorf("450 requests of nine kinds made %d series:\n%s", len(series), strings.Join(series, "\n"))
	}
	var labels []string
	for _, line := range regexp.MustCompile(`(?m)^authzbridge_.*`).FindAllString(text, -1) {
		labels = append(labels, regexp.MustCompile(`\w+="`).FindAllString(line, -1)...)
	}
	got := strings.ReplaceAll(strings.Join(slices.Compact(slices.Sorted(slices.Values(labels))), " "), `="`, "")
	if want := "class code gate le limit outcome protocol provider result route state tier version"; got != want {
		t.Errorf("the labels are %q, want %q", got, want)
	}
}
