package release

import (
	"debug/elf"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const (
	repository = "../.."
	version    = "v0.0.0-test"
)

func TestMain(m *testing.M) { harness.Main(m) }

// output returns what a command prints, and ends the test if it fails.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := rig.Tool(name, "make test-image")
	harness.Must(t, err)
	return path
}

func wantVersion(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if got := output(t, cmd); !strings.HasPrefix(got, "authzbridge "+version+" ") {
		t.Errorf("the binary says %q, want version %s", got, version)
	}
}

// wantStatic returns the machine that a Linux binary is for.
func wantStatic(t *testing.T, binary string) elf.Machine {
	t.Helper()
	file, err := elf.Open(binary)
	harness.Must(t, err)
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			t.Errorf("%s needs a dynamic loader", binary)
		}
	}
	return file.Machine
}

// coldRequest sends a POST with a new token to the gateway at address. It must arrive intact, in
// this many round trips: three by way of the slow path, or one if the gateway waits.
func coldRequest(t *testing.T, r *rig.Rig, address, host string, hops int) {
	t.Helper()
	call := rig.Call{Method: http.MethodPost, Host: host, Target: "/orders?id=1", Body: []byte("one order"), Token: r.Provider.APIToken("billing")}
	sent := call
	sent.Target = "http://" + address + call.Target
	result := r.Do(sent)
	harness.Intact(t, result, call, "billing")
	if len(result.Hops) != hops {
		t.Errorf("want %d round trips, got %+v", hops, result.Hops)
	}
}
