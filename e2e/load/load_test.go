// Package load runs the built loadtest command as a user would.
package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/loadtest"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestMain(m *testing.M) { harness.Main(m) }

// program is the built loadtest, which lies outside the checkout.
type program string

func (p program) run(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), string(p), args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// report checks that standard output is one JSON object whose counts add up, and the exit status.
func (p program) report(t *testing.T, wantStatus int, args ...string) loadtest.Report {
	t.Helper()
	stdout, stderr, status := p.run(t, append(args, "--json")...)
	var r loadtest.Report
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || status != wantStatus || r.Passed != (status == 0) {
		t.Fatalf("exit status %d, want %d (error: %v)\n%.1000s\n%s", status, wantStatus, err, stdout, stderr)
	}
	if want := fmt.Sprintf(`{"requests":%d,"delivered":%d,"dropped":%d,`, r.Requests, r.Delivered, r.Dropped); !strings.HasPrefix(stdout, want) {
		t.Errorf("want %s at the top of %.100s", want, stdout)
	}
	if r.Requests == 0 || r.Requests != r.Delivered+r.Dropped+r.Denied+r.Damaged+r.Unavoidable {
		t.Errorf("the counts do not add up: %.200s", stdout)
	}
	r.Timeline = nil // too long for a failure's message
	return r
}

func TestLoadtest(t *testing.T) {
	p := program(filepath.Join(t.TempDir(), "loadtest"))
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", string(p), "../../cmd/loadtest").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, s := range loadtest.Scenarios() {
		t.Run(s.Name+" does what it says", func(t *testing.T) { p.playsScenario(t, s.Name) })
	}
	t.Run("a user's gateway passes with good tokens and fails once it drops", p.gatesAGateway)
	t.Run("a mistake in the flags exits with 2 and prints no report", p.refusesMistakes)
}

func (p program) playsScenario(t *testing.T, name string) {
	// A low rate, as these tests are about faults and share the machine.
	args := []string{"--scenario", name, "--binary", harness.Binary(), "--duration", "3s", "--rate", "60", "--cold", "0.3"}
	allDelivered := func(r loadtest.Report) bool { return r.Delivered == r.Requests && r.Rig.FailedChecks == 0 }
	oneExchangeEach := func(r loadtest.Report) bool {
		return allDelivered(r) && r.Rig.Exchanges == r.Tokens && r.Cold.Redirected > 0
	}
	status, holds := 0, oneExchangeEach
	switch name {
	case "inline-baseline":
		status = 1
		holds = func(r loadtest.Report) bool {
			return r.DroppedBy["empty 403"] == r.Dropped && r.Dropped == r.Rig.FailedChecks && r.Dropped > 0
		}
	case "steady":
		holds = func(r loadtest.Report) bool { return oneExchangeEach(r) && r.WarmedTokens == 100 }
	case "stampede":
		args = append(args, "--burst", "60", "--cold", "1")
		holds = func(r loadtest.Report) bool { return oneExchangeEach(r) && r.Tokens == 3 && r.WarmedTokens == 0 }
	case "expiry-wave":
		holds = func(r loadtest.Report) bool { return allDelivered(r) && r.Rig.Exchanges > r.Tokens }
	case "rolling-restart", "redis-stall", "redis-failover":
		holds = func(r loadtest.Report) bool { return allDelivered(r) && len(r.Faults) == 2 }
	case "slow-provider":
		holds = func(r loadtest.Report) bool { return oneExchangeEach(r) && r.Cold.Max > 3000 }
	case "provider-outage":
		holds = func(r loadtest.Report) bool { return allDelivered(r) && len(r.Faults) == 2 && r.Cold.Max > 900 }
	case "bad-token-flood":
		holds = func(r loadtest.Report) bool {
			return r.DeniedBy["token_rejected"] == r.Denied && r.Denied > r.Delivered
		}
	case "replica-kill":
		holds = func(r loadtest.Report) bool { return allDelivered(r) && len(r.Faults) == 2 }
	}
	if r := p.report(t, status, args...); !holds(r) {
		t.Errorf("got %+v with %+v", r, *r.Rig)
	}
}

func (p program) gatesAGateway(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	tokens, page := filepath.Join(r.Dir, "tokens"), filepath.Join(r.Dir, "report.html")
	harness.Must(t, os.WriteFile(tokens, []byte(r.Provider.APIToken("ann")+"\n"+r.Provider.APIToken("bob")+"\nnonsense\n"), 0o600))
	args := []string{"--url", r.URL() + "/orders", "--tokens", tokens, "--rate", "20", "--duration", "1s", "--cold", "1", "--methods", "GET,POST"}

	got := p.report(t, 0, append(args, "--html", page)...)
	if got.Requests != 20 || got.Delivered != r.App.Hits() || got.DeniedBy["token_rejected"] != 20-got.Delivered || got.Denied == 0 || got.Redirects == 0 {
		t.Errorf("the application counts %d, and the report is %+v", r.App.Hits(), got)
	}
	if html, err := os.ReadFile(page); err != nil || !bytes.Contains(html, []byte("<path")) {
		t.Errorf("the page has no chart (error: %v)", err)
	}

	r.Bridges()[0].Kill()
	if got := p.report(t, 1, args...); got.DroppedBy["empty 403"] != 20 {
		t.Errorf("with no bridge: %+v", got)
	}
	if stdout, _, status := p.run(t, args...); status != 1 || !strings.Contains(stdout, "FAILED: 20 dropped") {
		t.Errorf("exit status %d after\n%s", status, stdout)
	}
}

func (p program) refusesMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"--json":                               "[scenario url]",
		"--scenario stedy":                     "steady",
		"--scenario steady --cold 5":           "--cold",
		"--scenario replica-kill --replicas 1": "--replicas",
		"--scenario steady --header A:b":       "header",
	} {
		if stdout, stderr, status := p.run(t, strings.Fields(args)...); status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit status %d, and %q after %q", args, status, stderr, stdout)
		}
	}
}
