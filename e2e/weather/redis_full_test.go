package weather

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/readiness"
)

func redisAwaitServable(t *testing.T, b *rig.Bridge, state readiness.State, reason string) {
	t.Helper()
	harness.Eventually(t, 5*time.Second, func() error {
		status, err := b.Readiness()
		if err != nil {
			return err
		}
		for _, gate := range status.Gates {
			if status.Ready && gate.Name == readiness.Servable && gate.State == state && strings.Contains(gate.Message, reason) {
				return nil
			}
		}
		return fmt.Errorf("want ready, and %s with %q, got %+v", state, reason, status)
	})
}

func TestAFullRedisRefusesOnlyWhatIsNew(t *testing.T) {
	r, server := redisRig(t, rig.Options{Config: redisLoginConfig, Replicas: 2, Provider: idp.Options{Cold: -1, Warm: -1}}, redisFirstRights+redisEventRights)
	visits := redisLogIn(t, r, 2)
	r.Provider.Set(func(o *idp.Options) { o.Lifetime = 4 * time.Second })
	expiring, expired := redisLogIn(t, r, 1)[0], time.Now().Add(4*time.Second)
	r.Provider.Set(func(o *idp.Options) { o.Lifetime = 0 })
	redisAsk(r, r.Bridges()[0], "stored")
	redisAskAll(t, r, "purged")
	exchanged := func(t *testing.T, account string, want int) {
		t.Helper()
		if redisAskAll(t, r, account); r.Provider.ExchangesOf(account) != want {
			t.Errorf("want %d exchanges, got %d", want, r.Provider.ExchangesOf(account))
		}
	}
	harness.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())

	t.Run("each replica exchanges a cold token alone", func(t *testing.T) { exchanged(t, "cold", 2) })
	t.Run("a stored token is shared", func(t *testing.T) { exchanged(t, "stored", 1) })
	t.Run("a purge reaches every replica", func(t *testing.T) {
		redisPurge(t, r, "purged")
		exchanged(t, "purged", 3)
	})
	t.Run("a session is read", func(t *testing.T) {
		for range 4 {
			harness.Intact(t, r.Do(visits[0]), visits[0], idp.User)
		}
	})
	t.Run("a logout ends the session", func(t *testing.T) {
		result := r.Do(rig.Call{Method: http.MethodPost, Target: "/_bridge/logout", Jar: visits[1].Jar, NoFollow: true})
		if result.Code != "logout_done" || r.Provider.Stats().Revocations != 1 {
			t.Errorf("%d revocations after %s", r.Provider.Stats().Revocations, result)
		}
	})
	t.Run("a login is refused", func(t *testing.T) {
		if result := r.Do(redisNewBrowser()); result.Code != "session_store_unavailable" {
			t.Errorf("got %s", result)
		}
	})
	t.Run("a new replica goes ready, and all say what is wrong", func(t *testing.T) {
		fresh, err := r.StartBridge()
		harness.Must(t, err)
		for _, b := range append(r.Bridges(), fresh) {
			redisAwaitServable(t, b, readiness.Degraded, "maxmemory")
		}
	})
	t.Run("a session is refreshed in place", func(t *testing.T) {
		time.Sleep(time.Until(expired))
		for range 4 {
			harness.Intact(t, r.Do(expiring), expiring, idp.User)
		}
		if stats := r.Provider.Stats(); stats.Refreshes != 1 || stats.Replays != 0 {
			t.Errorf("want one refresh, got %+v", stats)
		}
	})
	t.Run("room ends it", func(t *testing.T) {
		harness.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory", "0").Err())
		redisAwaitServable(t, r.Bridges()[0], readiness.Passed, "")
		exchanged(t, "later", 1)
	})
}
