package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// untilTokenIsNotNew outlasts the time in which a rejected access token is too new to be refreshed.
const untilTokenIsNotNew = 3100 * time.Millisecond

// expiredSession returns a visitor whose access token has run out. The next will be long-lived.
func expiredSession(t *testing.T, config string) (*rig.Rig, visitor) {
	t.Helper()
	r := harness.Cluster(t, rig.Options{Config: config, Provider: idp.Options{Lifetime: 2 * time.Second}})
	v := newVisitor(t, r)
	v.navigate(rig.Call{Target: v.begin("/"), NoFollow: true})
	r.Provider.Set(func(o *idp.Options) { o.Lifetime = time.Hour })
	time.Sleep(2 * time.Second)
	return r, v
}

func providerSaw(t *testing.T, r *rig.Rig, logins, refreshes int) {
	t.Helper()
	if s := r.Provider.Stats(); s.Logins != logins || s.Refreshes != refreshes || s.Replays != 0 {
		t.Errorf("want %d logins, %d refreshes and no replay, got %+v", logins, refreshes, s)
	}
}

// startRefresh has the first replica send a refresh that takes delay, and then routes round it.
func startRefresh(t *testing.T, r *rig.Rig, v visitor, delay time.Duration) *rig.Bridge {
	t.Helper()
	replicas := r.Bridges()
	r.Provider.Set(func(o *idp.Options) { o.Cold = delay })
	harness.Must(t, r.Route(replicas[0]))
	v.fetch(rig.Call{NoFollow: true})
	harness.Eventually(t, 5*time.Second, func() error {
		if r.Provider.Stats().Refreshes == 0 {
			return errors.New("no refresh has begun")
		}
		return nil
	})
	harness.Must(t, r.Route(replicas[1:]...))
	return replicas[0]
}

func TestFiftyRequestsOnAnExpiredSessionShareOneRefresh(t *testing.T) {
	r, v := expiredSession(t, wikiConfig)

	harness.Each(50, 50, func(i int) {
		v.arrives(rig.Call{Method: http.MethodPost, Target: fmt.Sprint("/", i), Body: fmt.Append(nil, "edit ", i)}, v.fetch)
	})

	providerSaw(t, r, 1, 1)
	harness.NoDrops(t, r)
}

func TestASessionInUseIsRefreshedAheadWithNoRedirect(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig, Provider: idp.Options{Lifetime: 5 * time.Second}})
	v := loggedIn(t, r)

	for end := time.Now().Add(5500 * time.Millisecond); time.Now().Before(end) && !t.Failed(); time.Sleep(30 * time.Millisecond) {
		if hops := v.arrives(rig.Call{}, v.fetch).Hops; len(hops) != 1 {
			t.Errorf("took the slow path: %+v", hops)
		}
	}
	providerSaw(t, r, 1, 1)
}

func TestASessionSurvivesSIGTERMDuringItsRefresh(t *testing.T) {
	r, v := expiredSession(t, wikiConfig+"shutdown: {delay: 0s}")
	refresher := startRefresh(t, r, v, 2*time.Second)

	refresher.Signal(syscall.SIGTERM)

	v.arrives(rig.Call{}, v.fetch)
	harness.Must(t, refresher.Wait())
	providerSaw(t, r, 1, 1)
}

func TestSIGKILLDuringARefreshCostsOneCleanLoginAndNoReplay(t *testing.T) {
	r, v := expiredSession(t, wikiConfig)

	startRefresh(t, r, v, 5*time.Second).Kill()

	v.arrives(rig.Call{Target: "/page"}, v.navigate)
	v.arrives(rig.Call{}, v.fetch)
	providerSaw(t, r, 2, 1)
}

func TestASessionSurvivesRedisStallingDuringItsRefresh(t *testing.T) {
	r, v := expiredSession(t, wikiConfig)
	startRefresh(t, r, v, time.Second)

	r.Redis.Signal(syscall.SIGSTOP)
	time.Sleep(3 * time.Second) // past the lease, and the provider's reply
	r.Redis.Signal(syscall.SIGCONT)

	v.recovers()
	providerSaw(t, r, 1, 1)
}

// recovers expects the session to work again, with nothing but 503s on the way.
func (v visitor) recovers() {
	v.t.Helper()
	harness.Eventually(v.t, 10*time.Second, func() error {
		result := v.fetch(rig.Call{})
		if result.Echo == nil && result.Status != http.StatusServiceUnavailable {
			v.t.Fatalf("the session was lost: %s", result)
		} else if result.Echo == nil {
			return errors.New(result.String())
		}
		return nil
	})
}

func TestAnOutageIsA503ThatKeepsAnUnspentSession(t *testing.T) {
	r, v := expiredSession(t, wikiConfig+"check: {giveUpAfter: 3s}")

	r.Redis.Signal(syscall.SIGSTOP)
	seesPage(t, v.navigate(rig.Call{}), http.StatusServiceUnavailable, "session_store_unavailable")
	providerSaw(t, r, 1, 0)
	r.Provider.Stop()
	r.Redis.Signal(syscall.SIGCONT)

	harness.Eventually(t, 5*time.Second, func() error {
		if result := v.navigate(rig.Call{}); result.Code != "provider_unavailable" {
			return errors.New(result.String())
		}
		return nil
	})

	r.Provider.Set(func(o *idp.Options) {
		o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			idp.Refuse(w, http.StatusBadRequest, "server_error")
			return true
		}
	})
	harness.Must(t, r.Provider.Start())
	time.Sleep(1100 * time.Millisecond)
	seesPage(t, v.navigate(rig.Call{}), http.StatusServiceUnavailable, "provider_unavailable")

	r.Provider.Set(func(o *idp.Options) { o.Intercept = nil })
	v.recovers()
	providerSaw(t, r, 1, 1)

	// Last, because Redis would carry it out on waking.
	r.Redis.Signal(syscall.SIGSTOP)
	seesPage(t, v.navigate(rig.Call{Target: "/_bridge/logout"}), http.StatusServiceUnavailable, "session_store_unavailable")
}

func onRefresh(answer func(http.ResponseWriter)) func(*idp.Fake) {
	intercept := func(w http.ResponseWriter, req *http.Request) bool {
		if req.PostForm.Has("refresh_token") {
			answer(w)
		}
		return req.PostForm.Has("refresh_token")
	}
	return func(f *idp.Fake) { f.Set(func(o *idp.Options) { o.Intercept = intercept }) }
}

func TestARefreshThatIsRejectedOrLostStartsOneCleanLogin(t *testing.T) {
	for name, fault := range map[string]func(*idp.Fake){
		"invalid_grant":      (*idp.Fake).EndSessions,
		"no reply":           onRefresh(func(http.ResponseWriter) { panic(http.ErrAbortHandler) }),
		"401 token_inactive": onRefresh(func(w http.ResponseWriter) { idp.Refuse(w, http.StatusUnauthorized, "token_inactive") }),
		"invalid_scope":      onRefresh(func(w http.ResponseWriter) { idp.Refuse(w, http.StatusBadRequest, "invalid_scope") }),
		"a page":             onRefresh(func(w http.ResponseWriter) { http.Error(w, "<html>", http.StatusForbidden) }),
	} {
		t.Run(name, func(t *testing.T) {
			r, v := expiredSession(t, wikiConfig)
			fault(r.Provider)

			harness.Each(6, 6, func(int) { harness.Denied(t, v.fetch(rig.Call{}), http.StatusUnauthorized, "login_required") })
			v.arrives(rig.Call{Target: "/page"}, v.navigate)

			// Two codes, and the refresh token once.
			if s := r.Provider.Stats(); s.Logins != 2 || s.Requests != 3 {
				t.Errorf("got %+v", s)
			}
		})
	}
}

func TestAnAccessTokenServesOutItsLifeWhenARefreshAheadIsLost(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig, Provider: idp.Options{Lifetime: 20 * time.Second}})
	v := loggedIn(t, r)
	issued := time.Now()
	// Dex answers this while its storage is down. The code must not be held against the token.
	onRefresh(func(w http.ResponseWriter) { idp.Refuse(w, http.StatusInternalServerError, "invalid_request") })(r.Provider)

	// It is due by 14.4 s, and used until 18 s.
	time.Sleep(14500 * time.Millisecond)
	for range 6 {
		v.arrives(rig.Call{}, v.fetch)
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(time.Until(issued.Add(18 * time.Second)))
	harness.Denied(t, v.fetch(rig.Call{}), http.StatusUnauthorized, "login_required")
	if requests := r.Provider.Stats().Requests; requests != 2 {
		t.Errorf("want the code and one refresh, got %d requests", requests)
	}
}

func TestASessionWhoseTokenAnExchangeRejectsLogsInOnceAndNeverLoops(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig, Provider: idp.Options{Warm: -1}})
	v := loggedIn(t, r)
	r.Provider.EndSessions()
	r.Provider.Revoke(idp.User)
	time.Sleep(untilTokenIsNotNew)

	// The new session's token is rejected too, which ends in a page.
	seesPage(t, v.navigate(rig.Call{Target: "/both"}), http.StatusUnauthorized, "token_rejected")
	providerSaw(t, r, 2, 0)
}

func TestASessionOutlivesAChangeOfItsTimeoutsAndObeysIt(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig})
	v := loggedIn(t, r)

	harness.Must(t, r.Bridges()[0].WriteConfig(strings.Replace(wikiConfig, "scopes: [read]}}", "scopes: [read], idleTimeout: 2h}}", 1)+
		"  - {name: strict, hosts: 127.0.0.1, pathPrefix: /strict, login: {scopes: read, maxLifetime: 1s}}\n"))
	waitForMetric(t, r.Bridges()[0], 1, "authzbridge_config_reloads_total", `result="ok"`)
	time.Sleep(2 * time.Second)

	v.arrives(rig.Call{}, v.fetch)
	harness.Denied(t, v.fetch(rig.Call{Target: "/strict"}), http.StatusUnauthorized, "login_required")
}

func TestASessionHasAnIdleAndAnAbsoluteLifetimeOnEitherStore(t *testing.T) {
	config := strings.Replace(wikiConfig, "login: {scopes: [read]}", "login: {idleTimeout: 3s, maxLifetime: 6s}", 1)
	for name, redis := range map[string]bool{"memory": false, "Redis": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := harness.Start(t, rig.Options{Config: config, Redis: redis})
			idle, busy := loggedIn(t, r).cookies(), loggedIn(t, r).cookies()
			end := time.Now().Add(6 * time.Second)

			for range 8 {
				time.Sleep(500 * time.Millisecond)
				harness.Intact(t, r.Do(rig.Call{Header: busy}), rig.Call{}, idp.User)
			}
			harness.Denied(t, r.Do(rig.Call{Header: idle}), http.StatusUnauthorized, "login_required")
			time.Sleep(time.Until(end))
			harness.Denied(t, r.Do(rig.Call{Header: busy}), http.StatusUnauthorized, "login_required")
		})
	}
}
