package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// runBridge runs the binary to its end, and returns all that it printed.
func runBridge(stdin string, args ...string) (string, error) {
	cmd := exec.Command(harness.Binary(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestValidateTakesAGeneratedKeyAndFailsOnABadFile(t *testing.T) {
	key, err := runBridge("", "keygen")
	harness.Must(t, err)
	if another, _ := runBridge("", "keygen"); another == key {
		t.Error("keygen repeats itself")
	}
	t.Setenv("BRIDGE_KEY", key)
	path := filepath.Join(t.TempDir(), "bridge.yaml")
	const good = "keys: [{env: BRIDGE_KEY}]\nroutes:\n- {name: a, hosts: a.test, public: true}\n"

	harness.Must(t, os.WriteFile(path, []byte(good), 0o600))
	if output, err := runBridge("", "validate", "--config", path); err != nil || !strings.Contains(output, "is valid") {
		t.Errorf("got %q (%v)", output, err)
	}

	if output, err := runBridge("", "validate", "--config", path, "--config", path); err == nil || !strings.Contains(output, "--config") {
		t.Errorf("with --config twice, got %q (%v)", output, err)
	}
	harness.Must(t, os.WriteFile(path, []byte(strings.Replace(good, "true", "true, claimHeaders: ", 1)), 0o600))
	if output, err := runBridge("", "validate", "--config", path); err != nil || !strings.Contains(output, "warning") {
		t.Errorf("want a warning that is no failure, got %q (%v)", output, err)
	}

	harness.Must(t, os.WriteFile(path, []byte(good+"chekc: {}\n"), 0o600))
	for _, command := range []string{"validate", "serve"} {
		if output, err := runBridge("", command, "--config", path); err == nil || output != path+":4: chekc: unknown key; did you mean \"check\"?\n" {
			t.Errorf("%s said %q (%v)", command, output, err)
		}
	}
}

func TestPurgeDropsOneTokenOrAllOnEveryReplica(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	v := loggedIn(t, r)
	onEveryReplica := func(account string, status int) {
		t.Helper()
		for range 3 {
			if result := r.Do(rig.Call{Target: "/both", Token: r.Provider.APIToken(account)}); result.Status != status {
				t.Errorf("%s: want %d, got %s", account, status, result)
			}
		}
	}
	purge := func(stdin string, args ...string) {
		t.Helper()
		output, err := runBridge(stdin, append([]string{"purge", "--config", r.Bridges()[0].ConfigPath}, args...)...)
		if err != nil || !strings.HasPrefix(output, "entries purged: ") || strings.HasSuffix(output, " 0\n") {
			t.Fatalf("purge said %q (%v)", output, err)
		}
	}
	for _, account := range []string{"one", "other"} {
		onEveryReplica(account, http.StatusOK)
		r.Provider.Revoke(account)
	}

	purge("Bearer "+r.Provider.APIToken("one")+"\r\n", "--token-file", "-")
	onEveryReplica("one", http.StatusUnauthorized)
	onEveryReplica("other", http.StatusOK)

	purge("", "--all")
	onEveryReplica("other", http.StatusUnauthorized)
	v.arrives(rig.Call{}, v.fetch)
}

func TestPurgeRefusesWhatItCannotDo(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	for want, args := range map[string][]string{
		"none is configured": {"--all"},
		"is required":        {},
		"exactly one token":  {"--token-file", "-"},
		"the path of a file": {"--token-file", "a-pasted-token"},
	} {
		output, err := runBridge("", append([]string{"purge", "--config", r.Bridges()[0].ConfigPath}, args...)...)
		if err == nil || !strings.Contains(output, want) || strings.Contains(output, "a-pasted-token") {
			t.Errorf("%v: want %q, got %q (%v)", args, want, output, err)
		}
	}
}

func TestInstalledFromAFreshCloneItServesWithOnlyAConfigurationFile(t *testing.T) {
	root, err := rig.Root()
	harness.Must(t, err)
	clone, bin := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	install := exec.Command("sh", "-ec", `git clone -q "$1" "$2"; cd "$2"; go install ./cmd/authzbridge; rm -rf "$2"`, "sh", root, clone)
	install.Env = append(os.Environ(), "GOBIN="+bin)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	t.Setenv("AUTHZBRIDGE_BINARY", filepath.Join(bin, "authzbridge"))
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "keys: []"})
	harness.Deliver(t, r, "cold", rig.Call{})

	if output, err := runBridge("", "version"); err != nil || !strings.HasPrefix(output, "authzbridge ") {
		t.Errorf("version said %q (%v)", output, err)
	}
	modules, err := exec.Command("go", "version", "-m", harness.Binary()).Output()
	if text := string(modules); err != nil || !strings.Contains(text, "go-redis") || strings.Contains(text, "zitadel") {
		t.Errorf("the rig must not be linked into the bridge (%v):\n%s", err, text)
	}
}
