package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// logged waits for a log line that holds all of parts.
func logged(t *testing.T, r *rig.Rig, parts ...string) {
	t.Helper()
	harness.Eventually(t, 5*time.Second, func() error {
		for line := range strings.Lines(r.Logs()) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				return nil
			}
		}
		return fmt.Errorf("no log line has %q", parts)
	})
}

// leaksNone checks that the end of no secret is in the logs, the metrics or Redis, plain or encoded.
func leaksNone(t *testing.T, r *rig.Rig, secrets ...string) {
	t.Helper()
	dump, err := r.Redis.Dump()
	harness.Must(t, err)
	if len(dump) == 0 {
		t.Fatal("Redis is empty, so this would prove nothing")
	}
	places := map[string]string{"the logs": r.Logs(), "Redis": fmt.Sprint(dump)}
	for _, b := range r.Bridges() {
		metrics, err := b.Metrics()
		harness.Must(t, err)
		places["the metrics"] += metrics
	}
	for i, secret := range secrets {
		whole, end := []byte(secret), secret[len(secret)-16:]
		for _, form := range []string{end, hex.EncodeToString([]byte(end)), base64.RawStdEncoding.EncodeToString(whole)[:20]} {
			for place, text := range places {
				if strings.Contains(text, form) {
					t.Errorf("secret %d is in %s", i, place)
				}
			}
		}
	}
}

func TestNoTokenIsInTheLogsTheMetricsOrRedis(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: rig.DefaultConfig + "log: {level: debug}"})
	good, bad, echoed := r.Provider.APIToken("good"), "not-a-token-but-still-somebodys-secret", r.Provider.APIToken("echoed")

	arrival := harness.Deliver(t, r, "good", rig.Call{Target: "/?access_token=" + good, Header: http.Header{"X-Note": {good}}})
	r.Do(rig.Call{Token: bad})
	r.Do(rig.Call{Token: bad + " with a space"})
	r.Do(rig.Call{Host: "unknown.test", Target: "/" + good, Token: good})
	r.Provider.Set(func(o *idp.Options) {
		o.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":%[1]q,"error_description":%[1]q}`, req.PostForm.Get("subject_token"))
			return true
		}
	})
	last := r.Do(rig.Call{Token: echoed})
	if arrival.Echo == nil || strings.Contains(string(last.Body), echoed) {
		t.Fatalf("the provider's echo reached the client, or nothing arrived: %s", last)
	}

	logged(t, r, `"code":"`+last.Code+`"`)
	leaksNone(t, r, good, bad, echoed, arrival.Echo.Header.Get("Authorization"), r.Key)
}

func TestEachRedirectExchangeAndDenialIsLoggedOnceWithItsRequestID(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: func(yaml string) string {
		return strings.Replace(yaml, "use_remote_address: true", "preserve_external_request_id: true", 1)
	}})

	harness.Deliver(t, r, "cold", rig.Call{Header: http.Header{"X-Request-Id": {"cold-1"}}})
	harness.Deliver(t, r, "cold", rig.Call{Header: http.Header{"X-Request-Id": {"warm-1"}}})
	r.Do(rig.Call{Header: http.Header{"X-Request-Id": {"denied-1"}}})

	logged(t, r, `"msg":"deny"`, `"request_id":"denied-1"`, `"code":"token_missing"`)
	logged(t, r, `"msg":"redirect"`, `"request_id":"cold-1"`, `"protocol":"grpc"`)
	logged(t, r, `"msg":"exchange"`, `"request_id":"cold-1"`, `"class":"ok"`)
	logged(t, r, `"msg":"redirect"`, `"request_id":"cold-1"`, `"protocol":"slow_path"`)
	if lines := strings.Count(r.Logs(), `"request_id"`); lines != 4 {
		t.Errorf("want exactly those four lines, got %d", lines)
	}
}
