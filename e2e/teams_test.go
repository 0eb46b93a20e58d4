package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/readiness"
)

const (
	twoTeams = `
providers:
  idp: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app}
teams:
  shop: {hosts: [127.0.0.1], providers: [idp], audiences: [app]}
  wiki: {hosts: ["*.wiki.test"], providers: [idp], audiences: [app]}
routesFrom: {directory: routes}
`
	shopRoutes   = "routes:\n- {name: api, hosts: 127.0.0.1, exchange: {scopes: read}}\n"
	wikiHome     = "routes:\n- {name: home, hosts: a.wiki.test, public: true}\n"
	wikiAdmin    = "routes:\n- {name: api, hosts: a.wiki.test, pathPrefix: /admin, exchange: {scopes: read}, claimHeaders: {X-User: sub}}\n"
	refusedGauge = "authzbridge_team_sources_refused"
)

func withFiles(files map[string]string) func(*rig.Rig) error {
	return func(r *rig.Rig) (err error) {
		for name, text := range files {
			err = errors.Join(err, r.WriteFile(name, text))
		}
		return err
	}
}

func TestOneTeamsBadFileStopsNoOtherTeamNoReloadAndNoStart(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: twoTeams, Prepare: withFiles(map[string]string{
		"routes/shop/api.yaml": shopRoutes, "routes/wiki/home.yaml": wikiHome, "routes/wiki/admin.yaml": strings.Replace(wikiAdmin, "scopes", "scoeps", 1),
	})})
	b, admin := r.Bridges()[0], rig.Call{Host: "a.wiki.test", Target: "/admin"}
	stop := harness.Load(t, r, 4)
	harness.Denied(t, r.Do(admin), http.StatusBadGateway, "route_invalid")
	waitForMetric(t, b, 1, refusedGauge, `team="wiki"`)
	doctorAwait(t, b.Process, `their requests are denied.*admin.yaml:2: routes\[0\].exchange.scoeps: unknown key`)
	if output, err := runBridge("", "validate", "--config", b.ConfigPath); err == nil || !strings.Contains(output, "routes/wiki/admin.yaml:2: ") {
		t.Errorf("validate said %q (%v)", output, err)
	}
	if step := harness.Doctor(t, "", "--config", b.ConfigPath).Step(t, "Configuration"); step.Diagnosis != "team_routes_refused" {
		t.Errorf("doctor said %+v", step)
	}

	harness.Must(t, b.WriteConfig(twoTeams+"routes: [{name: added, hosts: added.test, public: true}]\n"))
	waitForHost(t, r, "added.test")

	harness.Must(t, r.WriteFile("routes/wiki/admin.yaml", wikiAdmin))
	waitForMetric(t, b, 0, refusedGauge)
	harness.Deliver(t, r, "ada", admin)

	// It reaches for the other team's host, and its last good version stays.
	harness.Must(t, r.WriteFile("routes/wiki/admin.yaml", "routes: [{name: api, hosts: 127.0.0.1, pathPrefix: /load, public: true}]"))
	waitForMetric(t, b, 1, refusedGauge, `team="wiki"`)
	harness.Deliver(t, r, "ada", admin)

	harness.Must(t, os.Remove(filepath.Join(r.Dir, "routes/wiki/admin.yaml")))
	waitForMetric(t, b, 0, "authzbridge_decisions_total", `route="wiki/api"`)
	stop()
	harness.NoDrops(t, r)
	status, err := b.Readiness()
	harness.Must(t, err)
	for _, gate := range status.Gates {
		if gate.State != readiness.Passed {
			t.Errorf("a gate reads %+v", gate)
		}
	}
}

func TestATeamsRouteWithNoKeysDoesNotHoldUpReadiness(t *testing.T) {
	r := harness.Start(t, rig.Options{
		Config: strings.Replace(twoTeams, "clientId: app", `clientId: app, jwksUrl: "$ISSUER/absent"`, 1),
		Prepare: withFiles(map[string]string{
			"routes/shop/api.yaml": shopRoutes, "routes/wiki/a.yaml": "routes: [{name: a, hosts: a.wiki.test, validate: {provider: idp, issuer: x}}]",
		}),
	})
	harness.Deliver(t, r, "ada", rig.Call{})
}

func TestAProxysListOfHeadersTakesNoneFromAnotherTeam(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: twoTeams, Prepare: withFiles(map[string]string{
		"routes/shop/api.yaml": shopRoutes, "routes/wiki/home.yaml": wikiHome, "routes/wiki/admin.yaml": wikiAdmin,
	})})
	for host, want := range map[string]string{"127.0.0.1": "mine", "a.wiki.test": ""} {
		result := r.Do(rig.Call{
			Target: "http://" + r.Bridges()[0].Hold + "/forward-auth?authzbridge-copies=authorization,cookie,x-user", Token: r.Provider.APIToken("ada"),
			Header: http.Header{"X-Forwarded-Host": {host}, "X-Forwarded-Uri": {"/"}, "X-User": {"mine"}},
		})
		if result.Status != http.StatusOK || result.Header.Get("X-User") != want {
			t.Errorf("on %s the proxy is to set X-User to %q, want %q: %s", host, result.Header.Get("X-User"), want, result)
		}
	}
}

func TestAProxyRemovesTheHeadersOfTheFilesOwnRoutesOnEveryHost(t *testing.T) {
	own := "\nroutes: [{name: own, hosts: own.test, exchange: {scopes: read}, claimHeaders: {X-Staff: sub}}]\n"
	r := harness.Start(t, rig.Options{Config: twoTeams + own, Prepare: withFiles(map[string]string{"routes/shop/api.yaml": shopRoutes})})
	result := r.Do(rig.Call{
		Target: "http://" + r.Bridges()[0].Hold + "/forward-auth?authzbridge-copies=authorization,cookie,x-staff", Token: r.Provider.APIToken("ada"),
		Header: http.Header{"X-Forwarded-Host": {"127.0.0.1"}, "X-Forwarded-Uri": {"/"}, "X-Staff": {"mine"}},
	})
	if result.Status != http.StatusOK || result.Header.Get("X-Staff") != "" {
		t.Errorf("the proxy is to set X-Staff to %q: %s", result.Header.Get("X-Staff"), result)
	}
}

func TestPurgeReachesTheTokensOfATeamsRoute(t *testing.T) {
	r := harness.Start(t, rig.Options{Redis: true, Config: twoTeams, Prepare: withFiles(map[string]string{"routes/shop/api.yaml": shopRoutes})})
	harness.Deliver(t, r, "ada", rig.Call{})
	harness.Eventually(t, 10*time.Second, func() error {
		output, err := runBridge(r.Provider.APIToken("ada"), "purge", "--config", r.Bridges()[0].ConfigPath, "--token-file", "-")
		if err != nil || !strings.Contains(output, "purged: 1") {
			return fmt.Errorf("purge said %q (%w)", output, err)
		}
		return nil
	})
}

func TestTheManualsTwoTeamsAreValidAndWired(t *testing.T) {
	r, err := rig.Empty()
	harness.Must(t, err)
	defer r.Close()
	examples := regexp.MustCompile("(?s)```yaml\n# (\\S+\\.yaml)\n(.*?)```").FindAllStringSubmatch(contents(t, "docs/teams.md"), -1)
	for _, example := range examples {
		harness.Must(t, r.WriteFile(example[1], example[2]))
	}
	path := filepath.Join(r.Dir, "authzbridge.yaml")

	wiring := func(host string) string {
		output, err := runBridge("", "wiring", "--config", path, "--gateway", "cilium", "--mode", "hold", "--app-http2", "--host", host)
		harness.Must(t, err)
		return output
	}
	shop, billing := wiring("api.shop.example.com"), wiring("billing.example.com")
	if !strings.Contains(shop, `"x-tenant"`) || !strings.Contains(shop, "x-user") || strings.Contains(billing, "x-user") || !strings.Contains(billing, "x-repository") {
		t.Errorf("want each team's own headers in its wiring, got:\n%s\n%s", shop, billing)
	}

	t.Setenv("CLIENT_SECRET", "example")
	if output, err := runBridge("", "validate", "--config", path); err != nil || !strings.HasSuffix(output, "(providers: 2, routes: 4)\n") || strings.Contains(output, "warning") {
		t.Errorf("validate said %q (%v)", output, err)
	}
}
