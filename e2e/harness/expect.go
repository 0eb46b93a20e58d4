package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// Deliver makes a call as a service account of the fake provider. The request must reach the
// application intact, with exactly one token: the one exchanged for that account.
func Deliver(t testing.TB, r *rig.Rig, account string, call rig.Call) rig.Result {
	t.Helper()
	call.Token = cmp.Or(call.Token, r.Provider.APIToken(account))
	result := r.Do(call)
	Intact(t, result, call, account)
	return result
}

// Intact checks that call reached the application unchanged, with one token, whose "sub" is subject.
func Intact(t testing.TB, result rig.Result, call rig.Call, subject string) {
	t.Helper()
	switch e := result.Echo; {
	case e == nil:
		t.Errorf("%s did not arrive: %s", subject, result)
	case e.Method != cmp.Or(call.Method, http.MethodGet) || e.Target != cmp.Or(call.Target, "/") || e.BodySHA256 != rig.Digest(call.Body):
		t.Errorf("%s arrived damaged: %s %.200s with %d bytes", subject, e.Method, e.Target, e.BodyLength)
	case e.Claim("sub") != subject || e.Header.Get("Authorization") == "Bearer "+call.Token:
		t.Errorf("%s arrived with the wrong token: sub %q in %d values", subject, e.Claim("sub"), len(e.Header.Values("Authorization")))
	}
}

// Denied checks that the bridge refused with this status and code, in an RFC 9457 body.
func Denied(t testing.TB, result rig.Result, status int, code string) {
	t.Helper()
	var problem struct {
		Status                  int
		Code, Detail, RequestID string
	}
	err := json.Unmarshal(result.Body, &problem)
	if err != nil || result.Status != status || result.Code != code || problem.Status != status || problem.Code != code ||
		problem.Detail == "" || problem.RequestID == "" || result.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("want %d %s as a problem document, got %s", status, code, result)
	}
	if (status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests) && result.Header.Get("Retry-After") == "" {
		t.Errorf("%d %s has no Retry-After", status, code)
	}
}

// NoDrops checks Envoy's own count of Checks that timed out or broke.
func NoDrops(t testing.TB, r *rig.Rig) {
	t.Helper()
	if failed, err := r.Envoy.FailedChecks(); err != nil || failed != 0 {
		t.Errorf("Envoy counts %d failed Checks (error: %v)", failed, err)
	}
}

// Load delivers requests from several workers, every other one with a cold token, until stop is
// called or a minute has passed. stop returns how many there were.
func Load(t testing.TB, r *rig.Rig, workers int) (stop func() int) {
	var sent atomic.Int64
	var stopped atomic.Bool
	var all sync.WaitGroup
	deadline := time.Now().Add(time.Minute)
	for range workers {
		all.Go(func() {
			for !stopped.Load() && !t.Failed() && time.Now().Before(deadline) {
				account := fmt.Sprintf("load-%d-%d", deadline.UnixNano(), sent.Add(2))
				Deliver(t, r, account, rig.Call{Method: http.MethodPost, Target: "/load?cold", Body: []byte(account)})
				Deliver(t, r, account, rig.Call{Target: "/load?warm"})
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	stop = func() int {
		stopped.Store(true)
		all.Wait()
		return int(sent.Load())
	}
	t.Cleanup(func() { stop() })
	return stop
}
