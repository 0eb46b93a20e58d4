// Package gateways runs what `authzbridge wiring` prints on each real gateway. It is a module of its
// own, so that Cilium and Envoy Gateway are no dependencies of the bridge.
package gateways

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestMain(m *testing.M) { harness.Main(m) }

// output runs a program, and ends the test if that fails.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

// wiring prints a gateway's side from the file that the rig's bridge is running.
func wiring(t *testing.T, r *rig.Rig, flags ...string) string {
	t.Helper()
	return output(t, harness.Binary(), append([]string{"wiring", "--config", r.Bridges()[0].ConfigPath}, flags...)...)
}

func write(t *testing.T, r *rig.Rig, name, text string) string {
	t.Helper()
	path := filepath.Join(r.Dir, name)
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func freeAddress(t *testing.T, r *rig.Rig) string {
	t.Helper()
	address, err := r.Address()
	harness.Must(t, err)
	return address
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// launch runs g's program, and returns once the bridge answers through it.
func launch(t *testing.T, g contract.Gateway, env []string, program string, args ...string) {
	t.Helper()
	process, err := g.Rig.Run(env, program, args...)
	harness.Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s said:\n%.3000s", filepath.Base(program), process.Output())
		}
	})
	harness.Must(t, process.WaitFor(func() error {
		if result := g.Do(rig.Call{Target: "/_bridge/"}); result.Code == "" {
			return fmt.Errorf("no answer from the bridge: %s", result)
		}
		return nil
	}))
}

func launchEnvoy(t *testing.T, g contract.Gateway, file string) {
	t.Helper()
	envoy, err := rig.Tool("envoy", "make envoy")
	harness.Must(t, err)
	launch(t, g, nil, envoy, "-c", file, "--disable-hot-restart", "--concurrency", "1", "--log-level", "warn")
}
