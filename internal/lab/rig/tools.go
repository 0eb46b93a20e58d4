package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Root returns the checkout that holds the working directory, or else this program.
func Root() (string, error) {
	cwd, _ := os.Getwd() // either may be missing
	program, _ := os.Executable()
	for _, dir := range []string{cwd, program} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "deploy", "envoy", "envoy.yaml")); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("run this from inside a checkout of authzbridge")
}

// Build compiles the bridge into dir, and returns the binary's path.
func Build(dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "authzbridge")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/authzbridge")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the bridge: %w\n%s", err, output)
	}
	return binary, nil
}

// Tool finds a program on PATH, or where make installs it. install is the command that provides it.
func Tool(name, install string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	if root, err := Root(); err == nil {
		for _, dir := range []string{"bin", filepath.Join("*", "bin")} {
			if found, _ := filepath.Glob(filepath.Join(root, ".tools", dir, name)); len(found) > 0 {
				return found[0], nil
			}
		}
	}
	return "", fmt.Errorf("%s is missing; install it with: %s", name, install)
}
