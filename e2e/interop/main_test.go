// Package interop tests the bridge with other people's programs: their clients, through Envoy.
package interop

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestMain(m *testing.M) { harness.Main(m) }

// inCheckout returns the absolute path of a file of the project.
func inCheckout(t *testing.T, path string) string {
	t.Helper()
	root, err := rig.Root()
	harness.Must(t, err)
	return filepath.Join(root, path)
}

func readFromCheckout(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(inCheckout(t, path))
	harness.Must(t, err)
	return string(text)
}

// pinned returns a program that make installed. PATH is not searched, as the docs name the versions.
func pinned(t *testing.T, name string) string {
	t.Helper()
	path := inCheckout(t, filepath.Join(".tools", "clients", "bin", name))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is missing; install it with: make test-interop", name)
	}
	return path
}
