// Package compat checks this tree against each release, through the samples in testdata/RELEASE. They
// were made by running that release's code, with `make record-release`, and are never edited.
package compat

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

const thisTree = "../.."

var (
	newRelease = flag.String("record", "", "first record a release, as testdata/`NAME`")
	checkout   = flag.String("from", thisTree, "the `directory` that holds the release to record")
)

func TestMain(m *testing.M) { harness.Main(m) }

// eachRelease calls check with each release's folder. With -record, record first fills a new one.
func eachRelease(t *testing.T, record, check func(t *testing.T, folder string)) {
	if *newRelease != "" && !t.Run("record", func(t *testing.T) { record(t, filepath.Join("testdata", *newRelease)) }) {
		return
	}
	for _, folder := range glob(t, "testdata/*") {
		t.Run(filepath.Base(folder), func(t *testing.T) { check(t, folder) })
	}
}

// buildRelease compiles the release that is being recorded.
func buildRelease(t *testing.T, flags ...string) (binary string) {
	binary = filepath.Join(t.TempDir(), "authzbridge")
	run(t, *checkout, "go", append(append([]string{"build", "-o", binary}, flags...), "./cmd/authzbridge")...)
	return binary
}

// productFiles returns the module's own Go files that go into the binary.
func productFiles(t *testing.T, tree string) []string {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}{{end}}`
	return matches(`(.+)`, run(t, tree, "go", "list", "-deps", "-f", format, "./cmd/authzbridge"))
}

// save adds a sample. It refuses to replace one, as that would hide what the sample guards against.
func save(t *testing.T, path, text string) {
	t.Helper()
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s is already recorded; to record it again, delete it first", path)
	}
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o644))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

// glob ends the test if nothing matches, so that no check passes for want of samples.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s (error: %v)", pattern, err)
	}
	return paths
}

// run returns a program's standard output.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(output)
}
