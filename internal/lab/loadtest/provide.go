package loadtest

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// provide makes a fresh checkout fit for a rig, and returns the path of the bridge. It fetches Envoy,
// which stays inside the checkout, but leaves Redis, a system package, to the user.
func provide(dir, binary string, needBridge bool, progress io.Writer) (string, error) {
	if progress == nil {
		progress = io.Discard
	}
	root, err := rig.Root()
	if err != nil {
		return "", err
	}
	if _, missing := rig.Tool("envoy", "make envoy"); missing != nil {
		install := exec.Command(filepath.Join(root, "scripts", "envoy-install"))
		install.Dir, install.Stdout, install.Stderr = root, progress, progress
		if install.Run() != nil {
			return "", missing
		}
	}
	if binary != "" || !needBridge {
		return filepath.Abs(binary) // the rig runs it from another directory
	}
	fmt.Fprintln(progress, "Building the bridge.")
	return rig.Build(dir)
}
