package e2e

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// redisPatient keeps a busy test machine from looking like an outage, where a test counts exchanges.
const redisPatient = "timeout: 2s"

// redisTopology is a running set of servers.
type redisTopology interface {
	Config(settings ...string) string
	Nodes() []*rig.RedisNode
}

type redisFailover interface {
	Failover() error
	Freeze() error
}

// redisProgram is empty for redis-server.
func redisProgram() string { return os.Getenv("AUTHZBRIDGE_REDIS_SERVER") }

// redisRig runs replicas, three by default, on a topology.
func redisRig(t *testing.T, opts rig.Options, mode string, setup rig.RedisSetup, settings ...string) (r *rig.Rig, servers redisTopology) {
	t.Helper()
	setup.Program = redisProgram()
	opts.Replicas = cmp.Or(opts.Replicas, 3)
	opts.Prepare = func(r *rig.Rig) (err error) {
		switch mode {
		case "sentinel":
			servers, err = r.StartSentinel(setup)
		case "cluster":
			servers, err = r.StartRedisCluster(setup)
		default:
			servers, err = r.StartRedisNode(setup)
		}
		if err == nil {
			r.Config += servers.Config(settings...)
		}
		return err
	}
	r = harness.Start(t, opts)
	return r, servers
}

// redisSingleFlight sends new tokens, each to every replica at once, and reports one that was
// exchanged twice. There are enough of them to meet each shard of a cluster.
func redisSingleFlight(t *testing.T, r *rig.Rig) (accounts []string, err error) {
	t.Helper()
	for range 18 {
		accounts = append(accounts, rand.Text())
	}
	harness.Each(len(accounts), 3, func(i int) { redisAskEveryReplica(t, r, accounts[i]) })
	return accounts, redisExchanged(r, 1, accounts...)
}

// redisAskEveryReplica goes round Envoy, whose balancing could leave a replica out.
func redisAskEveryReplica(t *testing.T, r *rig.Rig, account string) {
	bridges, token := r.Bridges(), r.Provider.APIToken(account)
	harness.Each(len(bridges), len(bridges), func(i int) {
		if result := r.Do(rig.Call{Target: "http://" + bridges[i].Hold + "/check/", Token: token}); result.Status != http.StatusOK {
			t.Errorf("replica %d refused: %s", i, result)
		}
	})
}

func redisExchanged(r *rig.Rig, want int, accounts ...string) error {
	for _, account := range accounts {
		if got := r.Provider.ExchangesOf(account); got != want {
			return fmt.Errorf("a token was exchanged %d times, want %d", got, want)
		}
	}
	return nil
}

func redisAwaitEvents(t *testing.T, r *rig.Rig) {
	t.Helper()
	harness.Eventually(t, 20*time.Second, func() error {
		for i, b := range r.Bridges() {
			if working, err := b.Metric("authzbridge_redis_events"); err != nil || working != 1 {
				return errors.Join(fmt.Errorf("replica %d hears no events", i), err)
			}
		}
		return nil
	})
}

// redisServesEverything checks events, single flight, and then both kinds of purge.
func redisServesEverything(t *testing.T, r *rig.Rig) {
	t.Helper()
	redisAwaitEvents(t, r)
	accounts, err := redisSingleFlight(t, r)
	harness.Must(t, err)
	purge := func(stdin string, want int, args ...string) {
		t.Helper()
		cmd := exec.Command(harness.Binary(), append([]string{"purge", "--config", r.Bridges()[0].ConfigPath}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		if output, err := cmd.CombinedOutput(); err != nil || string(output) != fmt.Sprintf("entries purged: %d\n", want) {
			t.Fatalf("purge %s, want %d entries: %v\n%s", args, want, err, output)
		}
	}
	// A replica that kept its copy would let a revoked account through.
	refusedEverywhere := func(account string) {
		t.Helper()
		r.Provider.Revoke(account)
		for _, b := range r.Bridges() {
			harness.Denied(t, r.Do(rig.Call{Target: "http://" + b.Hold + "/check/", Token: r.Provider.APIToken(account)}), 401, "token_rejected")
		}
	}

	purge(r.Provider.APIToken(accounts[0]), 1, "--token-file", "-")
	harness.Each(len(accounts), 6, func(i int) { redisAskEveryReplica(t, r, accounts[i]) })
	harness.Must(t, cmp.Or(redisExchanged(r, 2, accounts[0]), redisExchanged(r, 1, accounts[1:]...)))

	purge("", len(accounts), "--all")
	refusedEverywhere(accounts[0])
	harness.Each(len(accounts)-1, 6, func(i int) { redisAskEveryReplica(t, r, accounts[i+1]) })
	harness.Must(t, redisExchanged(r, 2, accounts[1:]...))
}

func TestRedisTopologyFailsOverUnderLoadAndDropsNothing(t *testing.T) {
	for _, mode := range []string{"sentinel", "cluster"} {
		for fault, cause := range map[string]func(redisFailover) error{"killed": redisFailover.Failover, "frozen": redisFailover.Freeze} {
			t.Run(mode+" primary "+fault, func(t *testing.T) {
				r, servers := redisRig(t, rig.Options{}, mode, rig.RedisSetup{})
				stop := harness.Load(t, r, 4)
				harness.Eventually(t, 10*time.Second, func() error {
					if r.App.Hits() < 8 {
						return fmt.Errorf("only %d requests have arrived", r.App.Hits())
					}
					return nil
				})

				before := r.App.Hits()
				harness.Must(t, cause(servers.(redisFailover)))
				promoted, during := time.Now(), r.App.Hits()-before
				if during == 0 {
					t.Error("no request arrived during the failover")
				}
				// The bound is well below go-redis's own minute between two looks at a cluster.
				var rejoined time.Duration
				harness.Eventually(t, 20*time.Second, func() error {
					rejoined = time.Since(promoted)
					_, err := redisSingleFlight(t, r)
					return err
				})
				t.Logf("%d requests, %d of them during the failover; single flight was back within %s of its end",
					stop(), during, rejoined.Round(100*time.Millisecond))
				harness.NoDrops(t, r)
				time.Sleep(time.Until(promoted.Add(2 * time.Second))) // an earlier heartbeat counts for this long
				redisAwaitEvents(t, r)
			})
		}
	}
}

func TestRedisTopologyKeepsASessionThroughAFailover(t *testing.T) {
	config := fmt.Sprintf(`
publicScheme: http
providers:
  idp: {issuer: "$ISSUER", clientId: app, clientSecret: %q}
routes:
  - {name: wiki, hosts: [127.0.0.1], login: {provider: idp}}
`, idp.ClientSecret)
	r, servers := redisRig(t, rig.Options{Config: config}, "sentinel", rig.RedisSetup{}, redisPatient)
	sentinel := servers.(*rig.Sentinel)
	jar, err := cookiejar.New(nil)
	harness.Must(t, err)
	visit := rig.Call{Jar: jar, Header: http.Header{"Accept": {"text/html"}}}
	harness.Intact(t, r.Do(visit), visit, idp.User)
	harness.Eventually(t, 10*time.Second, func() error {
		if records := sentinel.Replica.Client.Keys(t.Context(), "*:record:*").Val(); len(records) != 2 {
			return fmt.Errorf("the replica has %d records, want the session and its login's mark", len(records))
		}
		return nil
	})

	harness.Must(t, sentinel.Failover())
	for range r.Bridges() {
		harness.Eventually(t, 20*time.Second, func() error {
			result := r.Do(visit)
			if result.Code == "session_store_unavailable" {
				return fmt.Errorf("still %s", result)
			}
			harness.Intact(t, result, visit, idp.User)
			return nil
		})
	}
	if logins := r.Provider.Stats().Logins; logins != 1 {
		t.Errorf("the user logged in %d times, want once", logins)
	}
}
