// Package browser_test drives Chromium through real Envoy, to three replicas that share Redis.
package browser_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestMain(m *testing.M) { harness.Main(m) }

// pageHead names an icon, or the browser would make a request of its own for one.
const pageHead = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">`

// startGateway runs the rig with edits, in old and new pairs, made to Envoy's file. prepare sets the
// bridge's configuration.
//
// A starting Chromium can starve a small machine for longer than Envoy's 200 ms or a Redis call's
// 100 ms, so both are raised. With no wait, every miss and refresh still takes the redirect.
func startGateway(t *testing.T, envoy string, edits []string, prepare func(*rig.Rig) error) *rig.Rig {
	t.Helper()
	edit := func(yaml string) string {
		return harness.CheckTimeout(5 * time.Second)(strings.NewReplacer(edits...).Replace(yaml))
	}
	return harness.Cluster(t, rig.Options{Envoy: envoy, EditEnvoy: edit, Prepare: func(r *rig.Rig) error {
		err := prepare(r)
		r.Config += fmt.Sprintf("check: {budget: 5s, wait: 0s}\nredis: {url: \"redis://%s\", timeout: 2s}\n", r.Redis.Address)
		return err
	}})
}

func origin(r *rig.Rig, scheme, host string) string {
	return scheme + "://" + strings.Replace(r.Envoy.Address, "127.0.0.1", host, 1)
}
