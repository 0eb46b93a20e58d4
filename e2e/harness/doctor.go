package harness

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/doctor"
)

// DoctorOutput runs doctor, and fails the test if that prints any JWT or secret.
func DoctorOutput(t *testing.T, token string, args ...string) (output string, status int) {
	t.Helper()
	if token != "" {
		args = append(args, "--token-file", "-")
	}
	cmd := exec.CommandContext(t.Context(), Binary(), append([]string{"doctor"}, args...)...)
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

// DoctorRun is what doctor reported.
type DoctorRun struct {
	doctor.Report
	ExitStatus int
}

// Doctor is DoctorOutput with the report parsed.
func Doctor(t *testing.T, token string, args ...string) (run DoctorRun) {
	t.Helper()
	var output string
	output, run.ExitStatus = DoctorOutput(t, token, append(args, "--json")...)
	if err := json.Unmarshal([]byte(output), &run.Report); err != nil {
		t.Fatalf("%v in:\n%s", err, output)
	}
	return run
}

// Step returns the last step of that name.
func (run DoctorRun) Step(t *testing.T, name string) doctor.Step {
	t.Helper()
	for _, step := range slices.Backward(run.Steps) {
		if step.Name == name {
			return step
		}
	}
	t.Fatalf("no step %s in %+v", name, run.Steps)
	return doctor.Step{}
}

// WantSteps checks that exactly these steps ran.
func (run DoctorRun) WantSteps(t *testing.T, names ...string) {
	t.Helper()
	if !slices.EqualFunc(run.Steps, names, func(s doctor.Step, name string) bool { return s.Name == name }) {
		t.Errorf("want steps %v, got %+v", names, run.Steps)
	}
}

// WantHealthy checks that no step failed.
func (run DoctorRun) WantHealthy(t *testing.T) {
	t.Helper()
	if !run.Healthy || run.ExitStatus != 0 {
		t.Errorf("want a healthy report, got status %d and %+v", run.ExitStatus, run.Steps)
	}
}

// WantFailure checks a step's diagnosis, and that one of its remedies holds the text remedy.
func (run DoctorRun) WantFailure(t *testing.T, name, diagnosis, remedy string) {
	t.Helper()
	step := run.Step(t, name)
	if run.Healthy || run.ExitStatus != 2 || step.Status != doctor.Failed || step.Diagnosis != diagnosis ||
		!slices.ContainsFunc(step.Remedies, func(r string) bool { return strings.Contains(r, remedy) }) {
		t.Errorf("want %s to fail with %s and a remedy of %q, got status %d and %+v", name, diagnosis, remedy, run.ExitStatus, step)
	}
}
