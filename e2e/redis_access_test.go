package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

const redisPassword, redisSentinelPassword = "data-s3cret", "sentinel-s3cret"

// redisDocumentedUser returns the server arguments for the very ACL line that the docs give.
func redisDocumentedUser(t *testing.T, name, password string) []string {
	t.Helper()
	docs, err := os.ReadFile("../docs/redis.md")
	harness.Must(t, err)
	line := regexp.MustCompile(`(?m)^user ` + name + ` .*$`).Find(docs)
	if line == nil {
		t.Fatalf("docs/redis.md has no ACL line for %s", name)
	}
	return strings.Fields("--" + strings.Replace(string(line), "PASSWORD", password, 1))
}

// redisTLS returns servers that speak TLS, and the bridge's settings with and without a certificate.
func redisTLS(t *testing.T) (setup rig.RedisSetup, mutual, anonymous string) {
	ca := pki.NewCA(t)
	server, client := ca.Issue(t, "redis"), ca.Issue(t, "bridge")
	return rig.RedisSetup{CertFile: server.CertFile, KeyFile: server.KeyFile, CAFile: ca.CertFile},
		fmt.Sprintf("tls: {caFile: %q, certFile: %q, keyFile: %q}", ca.CertFile, client.CertFile, client.KeyFile),
		fmt.Sprintf("tls: {caFile: %q}", ca.CertFile)
}

func TestRedisTopologySharesAndPurgesOverMutualTLSAsTheDocumentedUser(t *testing.T) {
	for _, mode := range []string{"single", "sentinel", "cluster"} {
		t.Run(mode, func(t *testing.T) {
			setup, mutual, _ := redisTLS(t)
			setup.Args = redisDocumentedUser(t, "authzbridge", redisPassword)
			setup.SentinelArgs = redisDocumentedUser(t, "authzbridge-sentinel", redisSentinelPassword)
			settings := []string{redisPatient, mutual, "username: authzbridge", "password: " + redisPassword}
			if mode == "sentinel" {
				settings = append(settings, "sentinelUsername: authzbridge-sentinel", "sentinelPassword: "+redisSentinelPassword)
			}
			r, servers := redisRig(t, rig.Options{}, mode, setup, settings...)
			redisServesEverything(t, r)

			// The default user could do all that too, and the client hides some refusals.
			for _, n := range servers.Nodes() {
				refusals, err := n.Client.ACLLog(t.Context(), 10).Result()
				harness.Must(t, err)
				for _, refusal := range refusals {
					t.Errorf("%s was refused %s %s", refusal.Username, refusal.Reason, refusal.Object)
				}
			}
			clients, err := servers.Nodes()[0].Client.ClientList(t.Context()).Result()
			if err != nil || !strings.Contains(clients, "user=authzbridge ") {
				t.Errorf("nobody is connected as authzbridge: %v\n%s", err, clients)
			}
		})
	}
}

func TestRedisTopologyTakesTLSAUserAndADatabaseFromItsURL(t *testing.T) {
	setup, _, anonymous := redisTLS(t)
	setup.Program = redisProgram()
	setup.Args = append(redisDocumentedUser(t, "authzbridge", redisPassword), "+select", "--tls-auth-clients", "no")
	var server *rig.RedisNode
	r := harness.Start(t, rig.Options{Replicas: 3, Prepare: func(r *rig.Rig) (err error) {
		if server, err = r.StartRedisNode(setup); err == nil {
			r.Config += fmt.Sprintf(`redis: {url: "rediss://authzbridge:%s@%s/3", %s, %s}`, redisPassword, server.Announced, anonymous, redisPatient)
		}
		return err
	}})
	accounts, err := redisSingleFlight(t, r)
	harness.Must(t, err)
	if keyspace := server.Client.Info(t.Context(), "keyspace").Val(); !strings.Contains(keyspace, fmt.Sprintf("db3:keys=%d,", 3*len(accounts))) {
		t.Errorf("want a token, its extra part and its history for each of %d accounts in database 3, got %s", len(accounts), keyspace)
	}
}

func TestRedisTopologyThatCannotBeUsedIsExplainedInReadyzWithNoPassword(t *testing.T) {
	const wrong = "mistyped-s3cret"
	secured, _, anonymous := redisTLS(t)
	_, stranger, _ := redisTLS(t)
	user := redisDocumentedUser(t, "authzbridge", redisPassword)
	users := rig.RedisSetup{Args: user, SentinelArgs: redisDocumentedUser(t, "authzbridge-sentinel", redisSentinelPassword)}
	for _, c := range []struct {
		name, mode     string
		setup          rig.RedisSetup
		settings, want string
	}{
		{"wrong password", "single", users, "username: authzbridge, password: " + wrong, "WRONGPASS"},
		{"wrong password in a cluster", "cluster", users, "username: authzbridge, password: " + wrong, "WRONGPASS"},
		{"wrong sentinel password", "sentinel", users, "sentinelUsername: authzbridge-sentinel, sentinelPassword: " + wrong, "WRONGPASS"},
		{"missing right", "single", rig.RedisSetup{Args: slices.Concat(user, []string{"-xrange"})}, "username: authzbridge, password: " + redisPassword, "NOPERM.*xrange"},
		{"untrusted server", "single", secured, stranger, "unknown authority"},
		// Under TLS 1.3 the server's alert races its reset.
		{"no client certificate", "single", secured, anonymous, "certificate required|reset by peer|broken pipe"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, _ := redisRig(t, rig.Options{Replicas: 1, Unready: true}, c.mode, c.setup, c.settings)
			var said string
			harness.Eventually(t, 20*time.Second, func() error {
				status, err := r.Bridges()[0].Readiness()
				said = fmt.Sprintf("%+v", status)
				if explains := regexp.MustCompile(c.want).MatchString; err == nil && (status.Ready || !explains(said) || !explains(r.Logs())) {
					return fmt.Errorf("want unready, with %q here and in the log: %s", c.want, said)
				}
				return err
			})
			if all := said + r.Logs(); strings.Contains(all, "s3cret") {
				t.Errorf("a password shows:\n%s", all)
			}
		})
	}
}
