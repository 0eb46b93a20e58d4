package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/readiness"
)

func withPublicRoute(host string) string {
	return rig.DefaultConfig + "  - {name: added, hosts: " + host + ", public: true}\n"
}

func waitForMetric(t *testing.T, b *rig.Bridge, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, 10*time.Second, func() error {
		if got, err := b.Metric(name, labels...); err != nil || got != want {
			return fmt.Errorf("want %s %v, got %v (%w)", name, want, got, err)
		}
		return nil
	})
}

func whyNotArrived(result rig.Result) error {
	if result.Echo == nil {
		return errors.New(result.String())
	}
	return nil
}

func waitForHost(t *testing.T, r *rig.Rig, host string) {
	t.Helper()
	harness.Eventually(t, 10*time.Second, func() error { return whyNotArrived(r.Do(rig.Call{Host: host})) })
}

func TestReloadingUnderLoadDropsNothingAndKeepsRoutesWarm(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	b := r.Bridges()[0]
	harness.Deliver(t, r, "warm", rig.Call{})
	stop := harness.Load(t, r, 8)

	for i := range 4 {
		// The provider changes too, but not what is asked of it.
		host := fmt.Sprintf("v%d.test", i)
		harness.Must(t, b.WriteConfig(strings.Replace(withPublicRoute(host), "clientId: app", fmt.Sprint("clientId: app, queue: ", 100+i), 1)))
		waitForHost(t, r, host)
	}
	b.Signal(syscall.SIGHUP)
	waitForMetric(t, b, 5, "authzbridge_config_reloads_total", `result="ok"`)

	harness.Deliver(t, r, "warm", rig.Call{})
	if sent, exchanges := stop(), r.Provider.Stats().Exchanges; exchanges != sent/2+1 {
		t.Errorf("want one exchange for each token in %d requests, got %d", sent, exchanges)
	}
	harness.NoDrops(t, r)
}

func TestABadFileKeepsTheOldSnapshotAndShows(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	b := r.Bridges()[0]

	harness.Must(t, b.WriteConfig(strings.Replace(rig.DefaultConfig, "hosts:", "host:", 1)))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Degraded, `did you mean "hosts"`))
	waitForMetric(t, b, 0, "authzbridge_config_valid")
	harness.Deliver(t, r, "served", rig.Call{})

	harness.Must(t, b.WriteConfig(withPublicRoute("new.test")+"cache: {maxSize: 2MiB}"))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Degraded, "need a restart"))
	waitForHost(t, r, "new.test")

	harness.Must(t, b.WriteConfig(rig.DefaultConfig))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Passed, ""))
	waitForMetric(t, b, 1, "authzbridge_config_valid")
	harness.Denied(t, r.Do(rig.Call{Host: "new.test"}), http.StatusForbidden, "route_unknown")
}

func TestAReloadWaitsForAChangedProviderToAnswer(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	b := r.Bridges()[0]
	address, err := r.Address()
	harness.Must(t, err)

	harness.Must(t, b.WriteConfig(strings.Replace(withPublicRoute("new.test"), "$TOKEN_ENDPOINT", "http://"+address+"/oauth2/token", 1)))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Degraded, "waiting for provider idp"))
	harness.Deliver(t, r, "old-provider", rig.Call{})

	moved, err := idp.NewFake(address, idp.Options{})
	harness.Must(t, err)
	defer moved.Stop()
	waitForHost(t, r, "new.test")
	harness.Deliver(t, r, "new-provider", rig.Call{Token: moved.APIToken("new-provider")})
}

func TestAReloadWaitsForAKeySetThatHasWorkedAndGivesUpOnANewOne(t *testing.T) {
	key, _, err := ed25519.GenerateKey(nil)
	harness.Must(t, err)
	var broken, published atomic.Bool
	var refusedFetches atomic.Int64
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/new" && !published.Load() {
			refusedFetches.Add(1)
		} else if !broken.Load() {
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key}}})
			return
		}
		http.NotFound(w, req)
	}))
	defer keys.Close()
	config := func(queue int, path string) string {
		return fmt.Sprintf(`
providers:
  idp: {issuer: "$ISSUER", clientId: app, queue: %[1]d}
routes:
  - {name: api, hosts: 127.0.0.1, exchange: {provider: idp, scopes: [write]}, validate: {jwksUrl: "%[2]s"}}
  - {name: added, hosts: v%[1]d.test, public: true}
`, queue, keys.URL+path)
	}
	r := harness.Start(t, rig.Options{Config: config(1, "/keys")})
	b := r.Bridges()[0]

	broken.Store(true)
	harness.Must(t, b.WriteConfig(config(2, "/keys")))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Degraded, "/keys answered 404"))
	broken.Store(false)
	waitForHost(t, r, "v2.test")

	harness.Must(t, b.WriteConfig(config(2, "/new")))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Degraded, "/new answered 404"))
	if time.Sleep(time.Second); refusedFetches.Load() != 1 {
		t.Errorf("a refused file's key set was fetched %d times", refusedFetches.Load())
	}

	// That refusal is not held against a later file, which waits for something else.
	address, err := r.Address()
	harness.Must(t, err)
	published.Store(true)
	harness.Must(t, b.WriteConfig(strings.NewReplacer(
		"v2.test", "later.test",
		"routes:", `  second: {tokenEndpoint: "http://`+address+`/oauth2/token", clientId: app}`+"\nroutes:",
	).Replace(config(2, "/new"))))
	harness.Eventually(t, 10*time.Second, gateIs(b, true, readiness.Bootstrapped, readiness.Degraded, "waiting for provider second"))
	second, err := idp.NewFake(address, idp.Options{})
	harness.Must(t, err)
	defer second.Stop()
	waitForHost(t, r, "later.test")
}

func TestKubernetesSwappingASymlinkIsAReload(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	b, volume := r.Bridges()[0], t.TempDir()
	link := func(target, name string) {
		harness.Must(t, errors.Join(os.Symlink(target, name+".tmp"), os.Rename(name+".tmp", name)))
	}

	// The same size and time, so that only the swap itself tells them apart.
	stamp := time.Now().Add(-time.Hour)
	for _, version := range []string{"v1", "v2"} {
		file := filepath.Join(volume, version, "config.yaml")
		harness.Must(t, errors.Join(os.Mkdir(filepath.Dir(file), 0o700),
			os.WriteFile(file, []byte(b.Render(withPublicRoute(version+".test"))), 0o600), os.Chtimes(file, stamp, stamp)))
	}
	link("v1", filepath.Join(volume, "..data"))
	link(filepath.Join(volume, "..data", "config.yaml"), b.ConfigPath)
	waitForHost(t, r, "v1.test")

	link("v2", filepath.Join(volume, "..data"))
	waitForHost(t, r, "v2.test")
}

func TestAKeyRotationInThreeRolloutsDropsNothing(t *testing.T) {
	config := wikiConfig + "  - {name: load, hosts: 127.0.0.1, pathPrefix: /load, exchange: {scopes: read}}\n"
	r := harness.Cluster(t, rig.Options{Config: config})
	old, fresh := r.Key, rig.NewKey()
	before, unused := loggedIn(t, r), loggedIn(t, r)
	stop := harness.Load(t, r, 6)
	roll := func(keys ...string) {
		r.Config = config + `keys: ["` + strings.Join(keys, `", "`) + `"]`
		harness.Must(t, r.Roll())
	}

	roll(old, fresh)
	roll(fresh, old)
	before.arrives(rig.Call{}, before.fetch)
	roll(fresh)
	before.arrives(rig.Call{}, before.fetch)
	harness.Denied(t, unused.fetch(rig.Call{}), http.StatusUnauthorized, "login_required")

	if sent, exchanges := stop(), r.Provider.Stats().Exchanges; exchanges != sent/2 {
		t.Errorf("replicas disagreed about a token: %d exchanges in %d requests", exchanges, sent)
	}
	harness.NoDrops(t, r)
}
