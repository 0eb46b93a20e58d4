package weather

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func redisPurge(t *testing.T, r *rig.Rig, account string) {
	t.Helper()
	cmd := exec.Command(harness.Binary(), "purge", "--config", r.Bridges()[0].ConfigPath, "--token-file", "-")
	cmd.Stdin = strings.NewReader(r.Provider.APIToken(account))
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != "entries purged: 1\n" {
		t.Fatalf("purge: %v\n%s", err, output)
	}
}

func TestPurgingOneTokenAmongManyExchangesLeavesTheOthersInMemory(t *testing.T) {
	var config strings.Builder
	config.WriteString(rig.DefaultConfig)
	for i := range 10_000 {
		fmt.Fprintf(&config, "  - {name: r%[1]d, hosts: [h%[1]d.example.com], exchange: {provider: idp, scopes: [s%[1]d]}}\n", i)
	}
	r, server := redisRig(t, rig.Options{Config: config.String(), Replicas: 2}, redisFirstRights)
	// From here on only memory can spare the bystander an exchange.
	redisAskAll(t, r, "bystander")
	harness.Must(t, server.Client.FlushAll(t.Context()).Err())
	redisAskAll(t, r, "purged")

	// One replica misses the purge, and must catch up.
	behind := r.Bridges()[1]
	behind.Signal(syscall.SIGSTOP)
	started, before := time.Now(), redisScriptsRun(t, server)
	redisPurge(t, r, "purged")
	scripts := redisScriptsRun(t, server) - before
	if t.Logf("the purge took %s", time.Since(started).Round(time.Millisecond)); scripts > 200 {
		t.Errorf("%d scripts ran", scripts)
	}
	behind.Signal(syscall.SIGCONT)
	time.Sleep(cache.PurgeDelay)

	r.Provider.Revoke("purged")
	for _, b := range r.Bridges() {
		harness.Denied(t, redisAsk(r, b, "purged"), 401, "token_rejected")
	}
	if redisAskAll(t, r, "bystander"); r.Provider.ExchangesOf("bystander") != 1 {
		t.Error("another token was dropped from memory")
	}
}
