package weather

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// sent is one request and how it ended.
type sent struct {
	rig.Result
	began, ended time.Time
}

type traffic []sent

// send makes count calls at a fixed rate, whether or not earlier ones have been answered. A rate of
// zero makes them all at once.
func send(r *rig.Rig, count, rate int, call func(i int) rig.Call) traffic {
	all, start := make(traffic, count), time.Now()
	var calls sync.WaitGroup
	for i := range count {
		if rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(rate))))
		}
		calls.Go(func() {
			all[i].began = time.Now()
			all[i].Result = r.Do(call(i))
			all[i].ended = time.Now()
		})
	}
	calls.Wait()
	return all
}

// cold gives each call a token of its own. Every other one is a POST.
func cold(r *rig.Rig, prefix string) func(int) rig.Call {
	return func(i int) rig.Call {
		call := rig.Call{Token: r.Provider.APIToken(fmt.Sprint(prefix, i))}
		if i%2 == 1 {
			call.Method, call.Body = http.MethodPost, []byte("body")
		}
		return call
	}
}

// outcomes counts the requests by "delivered", the bridge's code, or failing that the status.
func (all traffic) outcomes() map[string]int {
	counts := map[string]int{}
	for _, s := range all {
		switch {
		case s.Echo != nil:
			counts["delivered"]++
		case s.Code != "":
			counts[s.Code]++
		default:
			counts[fmt.Sprint("status ", s.Status)]++
		}
	}
	return counts
}

func (all traffic) slowest() (d time.Duration) {
	for _, s := range all {
		d = max(d, s.ended.Sub(s.began))
	}
	return d.Round(time.Millisecond)
}

func (all traffic) mostRedirects() (n int) {
	for _, s := range all {
		n = max(n, len(s.Hops)-1)
	}
	return n
}

// wantFourRedirectsAtMost checks what Java's client needs. One request in a hundred may miss it, since a
// returning Check that is too short of CPU to hear from Redis redirects again.
func (all traffic) wantFourRedirectsAtMost(t *testing.T) {
	t.Helper()
	over := slices.DeleteFunc(slices.Clone(all), func(s sent) bool { return len(s.Hops)-1 <= 4 })
	if len(over) > len(all)/100 {
		t.Errorf("%d requests took over four redirects: %s", len(over), all)
	}
}

func (all traffic) String() string {
	return fmt.Sprintf("%v, the slowest in %s, with at most %d redirects", all.outcomes(), all.slowest(), all.mostRedirects())
}

func (all traffic) wantDelivered(t *testing.T) {
	t.Helper()
	if t.Log(all); all.outcomes()["delivered"] != len(all) {
		t.Errorf("want all %d delivered, got %s", len(all), all)
	}
}

// wantOnly checks that every request ended in one of these ways.
func (all traffic) wantOnly(t *testing.T, outcomes ...string) {
	t.Helper()
	t.Log(all)
	left := all.outcomes()
	for _, outcome := range outcomes {
		delete(left, outcome)
	}
	if len(left) > 0 {
		t.Errorf("want only %v, got %s", outcomes, all)
	}
	for _, s := range all {
		if s.Echo == nil && s.Code == "" && t.Failed() {
			t.Logf("from %s to %s: %s", s.began.Sub(all[0].began), s.ended.Sub(all[0].began), s.Result)
		}
	}
}

// working returns a provider that works on so many requests at once, each for this long. Like a real
// one, it finishes a request whose sender has gone.
func working(workers int, each time.Duration) idp.Options {
	busy := make(chan struct{}, workers)
	return idp.Options{Cold: -1, Warm: -1, Intercept: func(http.ResponseWriter, *http.Request) bool {
		busy <- struct{}{}
		time.Sleep(each)
		<-busy
		return false
	}}
}

// withProvider returns the default configuration, with settings added to its provider.
func withProvider(settings string) string {
	return strings.Replace(rig.DefaultConfig, "clientId: app", "clientId: app, "+settings, 1)
}

func intercept(r *rig.Rig, handle func(http.ResponseWriter, *http.Request) bool) {
	r.Provider.Set(func(o *idp.Options) { o.Intercept = handle })
}

func metricSum(t *testing.T, r *rig.Rig, name string, labels ...string) (sum float64) {
	t.Helper()
	for _, b := range r.Bridges() {
		value, err := b.Metric("authzbridge_"+name, labels...)
		if err != nil {
			t.Error(err)
		}
		sum += value
	}
	return sum
}
