package weather

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// The rights that the first release documented, and those that events add.
const (
	redisFirstRights = "~authzbridge:* +eval +get +set +del +pexpire +xadd +xrange +scan +cluster|shards +asking"
	redisEventRights = " resetchannels &authzbridge:* +publish +subscribe"
)

// redisRig runs replicas that reach one Redis as a user with these rights.
func redisRig(t *testing.T, opts rig.Options, rights string) (r *rig.Rig, server *rig.RedisNode) {
	t.Helper()
	setup := rig.RedisSetup{Program: os.Getenv("AUTHZBRIDGE_REDIS_SERVER"), Args: strings.Fields("--user bridge on >s3cret " + rights)}
	opts.Prepare = func(r *rig.Rig) (err error) {
		if server, err = r.StartRedisNode(setup); err == nil {
			// The timeout keeps a busy test machine from looking like an outage.
			r.Config += server.Config("username: bridge", "password: s3cret", "timeout: 2s")
		}
		return err
	}
	return harness.Start(t, opts), server
}

// redisAsk goes round Envoy, to one replica.
func redisAsk(r *rig.Rig, b *rig.Bridge, account string) rig.Result {
	return r.Do(rig.Call{Target: "http://" + b.Hold + "/check/", Host: "localhost", Token: r.Provider.APIToken(account)})
}

func redisAskAll(t *testing.T, r *rig.Rig, account string) {
	bridges := r.Bridges()
	harness.Each(len(bridges), len(bridges), func(i int) {
		if result := redisAsk(r, bridges[i], account); result.Status != http.StatusOK {
			t.Errorf("replica %d refused %s: %s", i, account, result)
		}
	})
}

func redisScriptsRun(t *testing.T, server *rig.RedisNode) int {
	t.Helper()
	stats := server.Client.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_eval")
	calls, _, _ := strings.Cut(strings.TrimPrefix(stats, "calls="), ",")
	n, err := strconv.Atoi(calls)
	harness.Must(t, err)
	return n
}

func redisAwaitMetric(t *testing.T, b *rig.Bridge, name string, good func(float64) bool) {
	t.Helper()
	harness.Eventually(t, 10*time.Second, func() error {
		value, err := b.Metric(name)
		if err == nil && !good(value) {
			return fmt.Errorf("%s is %v", name, value)
		}
		return err
	})
}

func TestWaitingForAnotherReplicaCostsRedisLittle(t *testing.T) {
	for _, c := range []struct {
		name, rights              string
		events, warnings, scripts int
	}{
		{"with events", redisFirstRights + redisEventRights, 1, 0, 15},
		{"with the first release's ACL", redisFirstRights, 0, 3, 35},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, server := redisRig(t, rig.Options{Replicas: 3, Provider: idp.Options{Cold: 2 * time.Second}}, c.rights)
			const tokens, waiters = 8, 2 * 8
			time.Sleep(500 * time.Millisecond) // for the first heartbeat
			before := redisScriptsRun(t, server)
			harness.Each(tokens, tokens, func(i int) { redisAskAll(t, r, fmt.Sprint("account-", i)) })

			scripts := (redisScriptsRun(t, server) - before) / waiters
			t.Logf("%d scripts for each wait of 2 s, with the owner's and the probes", scripts)
			if exchanges := r.Provider.Stats().Exchanges; scripts > c.scripts || exchanges != tokens {
				t.Fatalf("want at most %d scripts and %d exchanges, got %d and %d", c.scripts, tokens, scripts, exchanges)
			}
			for _, b := range r.Bridges() {
				redisAwaitMetric(t, b, "authzbridge_redis_events", func(v float64) bool { return int(v) == c.events })
			}
			if warnings := strings.Count(r.Logs(), "+subscribe"); warnings != c.warnings {
				t.Errorf("want %d warnings, got %d", c.warnings, warnings)
			}
		})
	}
}
