package weather

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// restartProvider stops the provider a second from now, for length. It returns once that is over.
func restartProvider(t *testing.T, r *rig.Rig, length time.Duration) {
	time.Sleep(time.Second)
	r.Provider.Stop()
	time.Sleep(length)
	if err := r.Provider.Start(); err != nil {
		t.Error(err)
	}
}

func TestAProviderThatRestartsCostsNoRequest(t *testing.T) {
	for _, c := range []struct {
		envoy             string
		seconds, replicas int
	}{{"envoy.yaml", 5, 1}, {"envoy.yaml", 20, 3}, {"hold.yaml", 5, 3}} {
		t.Run(fmt.Sprintf("%s for %d s", c.envoy, c.seconds), func(t *testing.T) {
			r := harness.Start(t, rig.Options{Envoy: c.envoy, Replicas: c.replicas, Redis: c.replicas > 1})
			var restart sync.WaitGroup
			restart.Go(func() { restartProvider(t, r, time.Duration(c.seconds)*time.Second) })

			all := send(r, 20*(c.seconds+3), 20, cold(r, "caller-"))
			restart.Wait()

			all.wantDelivered(t)
			all.wantFourRedirectsAtMost(t)
			harness.NoDrops(t, r)
		})
	}
}

func TestAProviderThatFailsGetsOneProbeAtATimeAndThenNoRequestIsKept(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "check: {giveUpAfter: 3s}"})
	intercept(r, func(w http.ResponseWriter, _ *http.Request) bool {
		time.Sleep(10 * time.Millisecond)
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})

	send(r, 100, 20, cold(r, "early-")).wantOnly(t, "provider_unavailable")
	late := send(r, 20, 20, cold(r, "late-"))

	late.wantOnly(t, "provider_unavailable")
	if stats := r.Provider.Stats(); stats.Requests > 25 || stats.Peak > 2 || late.mostRedirects() > 0 || metricSum(t, r, "provider_down") != 1 {
		t.Errorf("the provider saw %+v, and late requests ended as %s", stats, late)
	}

	intercept(r, nil)
	harness.Eventually(t, 3*time.Second, func() error {
		if result := r.Do(cold(r, "back-")(0)); result.Echo == nil {
			return fmt.Errorf("got %s", result)
		}
		return nil
	})
	send(r, 20, 0, cold(r, "after-")).wantDelivered(t)
}

func TestRetryAfterIsHonouredAndPassedOn(t *testing.T) {
	throttle := func(r *rig.Rig, seconds int) {
		until := time.Now().Add(time.Duration(seconds) * time.Second)
		intercept(r, func(w http.ResponseWriter, _ *http.Request) bool {
			if time.Now().After(until) {
				return false
			}
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
	}

	t.Run("a short one is waited out", func(t *testing.T) {
		r := harness.Start(t, rig.Options{})
		throttle(r, 2)
		send(r, 40, 20, cold(r, "caller-")).wantDelivered(t)
		if refused := r.Provider.Stats().Requests - 40; refused > 4 {
			t.Errorf("the provider had to refuse %d calls", refused)
		}
	})
	t.Run("a long one is told to the client", func(t *testing.T) {
		r := harness.Cluster(t, rig.Options{Config: rig.DefaultConfig + "check: {giveUpAfter: 20s}"})
		throttle(r, 30)
		all := send(r, 500, 100, cold(r, "caller-"))

		all.wantOnly(t, "provider_unavailable")
		for _, s := range all {
			left := 30 - s.ended.Sub(all[0].began).Seconds()
			if told, _ := strconv.ParseFloat(s.Header.Get("Retry-After"), 64); told < left-1 || told > left+3 {
				t.Fatalf("with %.1f s left, a client was told %v", left, told)
			}
		}
		if calls := r.Provider.Stats().Requests; calls > 15 {
			t.Errorf("500 requests made %d calls", calls)
		}
		t.Logf("the provider had %d calls", r.Provider.Stats().Requests)
	})
}

func TestATokenThatAlwaysBreaksTheProviderHoldsUpNobody(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "check: {giveUpAfter: 3s}"})
	poison := r.Provider.APIToken("poison")
	intercept(r, func(w http.ResponseWriter, req *http.Request) bool {
		if req.PostForm.Get("subject_token") != poison {
			return false
		}
		w.WriteHeader(http.StatusInternalServerError)
		return true
	})

	send(r, 40, 20, func(int) rig.Call { return rig.Call{Token: poison} }).wantOnly(t, "provider_unavailable")

	if down := metricSum(t, r, "provider_down"); down != 0 {
		t.Error("one token counts as an outage")
	}
	send(r, 20, 0, cold(r, "caller-")).wantDelivered(t)
	if peak := r.Provider.Stats().Peak; peak < 10 {
		t.Errorf("the others went only %d at a time", peak)
	}
}

func TestAHungProviderCostsOtherRoutesNothing(t *testing.T) {
	for _, envoy := range []string{"envoy.yaml", "hold.yaml"} {
		t.Run(envoy, func(t *testing.T) {
			hung, release := hungProvider(t)
			r := harness.Cluster(t, rig.Options{Envoy: envoy, Config: `
check: {giveUpAfter: 10s}
providers:
  well: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app}
  hung: {tokenEndpoint: "` + hung.TokenEndpoint() + `", clientId: app}
routes:
  - {name: well, hosts: 127.0.0.1, exchange: {provider: well, scopes: read}}
  - {name: open, hosts: 127.0.0.1, pathPrefix: /open, public: true}
  - {name: hung, hosts: 127.0.0.1, pathPrefix: /hung, exchange: {provider: hung, scopes: read}}
`})
			warm := rig.Call{Token: r.Provider.APIToken("warm")}
			harness.Deliver(t, r, "warm", warm)

			var stuck, warmAndPublic, others traffic
			var load sync.WaitGroup
			load.Go(func() {
				stuck = send(r, 1800, 200, func(i int) rig.Call { return rig.Call{Target: "/hung", Token: hung.APIToken(fmt.Sprint(i))} })
			})
			load.Go(func() { others = send(r, 45, 5, cold(r, "other-")) })
			warmAndPublic = send(r, 360, 40, func(i int) rig.Call { return []rig.Call{warm, {Target: "/open"}}[i%2] })
			held := metricSum(t, r, "requests_held", `provider="hung"`)
			release()
			load.Wait()

			warmAndPublic.wantDelivered(t)
			others.wantDelivered(t)
			stuck.wantOnly(t, "delivered", "provider_unavailable", "provider_overloaded", "exchange_pending")
			if held == 0 || held > 768 || warmAndPublic.slowest() > time.Second || others.slowest() > 2*time.Second {
				t.Errorf("%v were held; warm and public requests: %s; other cold ones: %s", held, warmAndPublic, others)
			}
			harness.NoDrops(t, r)
		})
	}
}

// hungProvider answers nothing until release is called.
func hungProvider(t *testing.T) (_ *idp.Fake, release func()) {
	address, free, err := rig.Reserve()
	harness.Must(t, err)
	t.Cleanup(free)
	released := make(chan struct{})
	provider, err := idp.NewFake(address, idp.Options{Intercept: func(_ http.ResponseWriter, req *http.Request) bool {
		select {
		case <-released:
			return false
		case <-req.Context().Done():
			return true
		}
	}})
	harness.Must(t, err)
	t.Cleanup(provider.Stop)
	return provider, func() { close(released) }
}

func TestALoginAndARefreshWaitOutARestart(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Provider: idp.Options{Lifetime: 2 * time.Second}, Config: `
publicScheme: http
providers:
  idp: {issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
routes:
  - {name: wiki, hosts: 127.0.0.1, login: {scopes: [read]}}
`})
	newBrowser := func() rig.Call {
		jar, err := cookiejar.New(nil)
		harness.Must(t, err)
		return rig.Call{Jar: jar, Header: http.Header{"Sec-Fetch-Mode": {"navigate"}}}
	}
	loggedIn, loggingIn := newBrowser(), newBrowser()
	harness.Intact(t, r.Do(loggedIn), loggedIn, idp.User)
	for loggingIn.NoFollow = true; !strings.Contains(loggingIn.Target, "/_bridge/callback") && !t.Failed(); {
		if loggingIn.Target = r.Do(loggingIn).Header.Get("Location"); loggingIn.Target == "" {
			t.Fatal("the login did not reach its callback")
		}
	}
	loggingIn.NoFollow = false
	r.Provider.Set(func(o *idp.Options) { o.Lifetime = time.Hour })

	var restart sync.WaitGroup
	restart.Go(func() { restartProvider(t, r, 4*time.Second) })
	time.Sleep(2 * time.Second) // the provider is down, and the access token has run out
	all := send(r, 10, 0, func(i int) rig.Call { return map[bool]rig.Call{true: loggingIn, false: loggedIn}[i == 0] })
	restart.Wait()

	all.wantDelivered(t)
	if s := r.Provider.Stats(); s.Logins != 2 || s.Redemptions != 2 || s.Refreshes != 1 || s.Replays != 0 {
		t.Errorf("want each code and the refresh token sent once, got %+v", s)
	}
}
