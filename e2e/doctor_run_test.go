package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/doctor"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// doctorCommand runs doctor, and fails the test if that prints any JWT or secret.
func doctorCommand(t *testing.T, token string, args ...string) (output string, status int) {
	t.Helper()
	if token != "" {
		args = append(args, "--token-file", "-")
	}
	cmd := exec.CommandContext(t.Context(), harness.Binary(), append([]string{"doctor"}, args...)...)
	cmd.Stdin = strings.NewReader(token)
	raw, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if output = string(raw); strings.Contains(output, "eyJ") || strings.Contains(output, "s3cret") || token != "" && strings.Contains(output, token) {
		t.Errorf("doctor printed a token or a secret:\n%s", output)
	}
	return output, cmd.ProcessState.ExitCode()
}

type doctorRun struct {
	doctor.Report
	status int
}

func doctorReport(t *testing.T, token string, args ...string) (run doctorRun) {
	t.Helper()
	var output string
	output, run.status = doctorCommand(t, token, append(args, "--json")...)
	if err := json.Unmarshal([]byte(output), &run.Report); err != nil {
		t.Fatalf("%v in:\n%s", err, output)
	}
	return run
}

// doctorThroughGateway runs doctor beside the first replica, with a good token. args override.
func doctorThroughGateway(t *testing.T, r *rig.Rig, args ...string) doctorRun {
	t.Helper()
	return doctorReport(t, r.Provider.APIToken("doctor"), append([]string{"--config", r.Bridges()[0].ConfigPath, "--url", r.URL()}, args...)...)
}

// doctorFile writes a file that no bridge is running, as on a laptop. Its ports are reserved, and closed.
func doctorFile(t *testing.T, r *rig.Rig, config string) string {
	t.Helper()
	idle := *r.Bridges()[0]
	var err error
	idle.Admin, err = r.Address()
	harness.Must(t, err)
	idle.ConfigPath = filepath.Join(t.TempDir(), "authzbridge.yaml")
	harness.Must(t, idle.WriteConfig(config))
	return idle.ConfigPath
}

func doctorAwait(t *testing.T, p *rig.Process, pattern string) {
	t.Helper()
	harness.Eventually(t, 30*time.Second, func() error {
		if !regexp.MustCompile(pattern).MatchString(p.Output()) {
			return fmt.Errorf("no %s in:\n%s", pattern, p.Output())
		}
		return nil
	})
}

// step returns the last step of that name.
func (run doctorRun) step(t *testing.T, name string) doctor.Step {
	t.Helper()
	for _, step := range slices.Backward(run.Steps) {
		if step.Name == name {
			return step
		}
	}
	t.Fatalf("no step %s in %+v", name, run.Steps)
	return doctor.Step{}
}

func (run doctorRun) wantSteps(t *testing.T, names ...string) {
	t.Helper()
	if !slices.EqualFunc(run.Steps, names, func(s doctor.Step, name string) bool { return s.Name == name }) {
		t.Errorf("want steps %v, got %+v", names, run.Steps)
	}
}

func (run doctorRun) wantHealthy(t *testing.T) {
	t.Helper()
	if !run.Healthy || run.status != 0 {
		t.Errorf("want a healthy report, got status %d and %+v", run.status, run.Steps)
	}
}

func (run doctorRun) wantFailure(t *testing.T, name, diagnosis, remedy string) {
	t.Helper()
	step := run.step(t, name)
	if run.Healthy || run.status != 2 || step.Status != doctor.Failed || step.Diagnosis != diagnosis ||
		!slices.ContainsFunc(step.Remedies, func(r string) bool { return strings.Contains(r, remedy) }) {
		t.Errorf("want %s to fail with %s and a remedy of %q, got status %d and %+v", name, diagnosis, remedy, run.status, step)
	}
}
