package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func TestAReleasesConfigurationFilesAreStillValid(t *testing.T) {
	eachRelease(t, recordConfigs, func(t *testing.T, folder string) { validateAll(t, harness.Binary(), folder) })
}

// recordConfigs copies the release's examples. The release must accept them, and also any files that
// were written by hand into the folder beforehand, for keys and forms that no example shows.
func recordConfigs(t *testing.T, folder string) {
	yamlBlock := regexp.MustCompile("(?s)```yaml\n(.*?)```")
	for _, pattern := range []string{
		"README.md", "docs/*.md", "deploy/authzbridge.yaml", "deploy/compose/bridge.yaml",
		"deploy/kubernetes/sidecar/bridge.yaml", "deploy/helm/authzbridge/ci/*.yaml",
	} {
		for _, path := range glob(t, filepath.Join(*checkout, pattern)) {
			name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
			if dir := filepath.Dir(pattern); dir != "." {
				name = filepath.Base(dir) + "-" + name
			}
			examples := map[string]string{}
			if filepath.Ext(path) == ".yaml" {
				examples[name] = read(t, path)
			}
			for i, block := range yamlBlock.FindAllStringSubmatch(read(t, path), -1) {
				examples[fmt.Sprint(name, "-", i+1)] = block[1]
			}
			for name, text := range examples {
				if config, ok := wholeConfig(t, text); ok {
					save(t, filepath.Join(folder, "config", name+".yaml"), config)
				}
			}
		}
	}
	validateAll(t, buildRelease(t), folder)
}

// wholeConfig makes a whole file of a fragment, or of the chart's values. It reports false for YAML
// that is not the bridge's, such as Envoy's, and for the files of a directory of teams, which are not valid alone.
func wholeConfig(t *testing.T, text string) (string, bool) {
	if regexp.MustCompile(`# envoy\.yaml|^# routes/|directory:`).MatchString(text) {
		return "", false
	}
	var keys map[string]yaml.Node
	harness.Must(t, yaml.Unmarshal([]byte(text), &keys))
	if config, ok := keys["config"]; ok {
		inner, err := yaml.Marshal(&config)
		harness.Must(t, err)
		return wholeConfig(t, string(inner))
	}
	has := func(key string) bool { _, ok := keys[key]; return ok }
	ours := slices.ContainsFunc([]string{"routes", "redis", "listen", "check"}, has)
	if !has("routes") {
		text += "routes: [{name: any, hosts: [example.com], public: true}]\n"
	}
	if has("redis") && !has("keys") {
		text += "keys: [{env: BRIDGE_KEY}]\n"
	}
	return text, ours
}

func validateAll(t *testing.T, binary, folder string) {
	for _, path := range glob(t, filepath.Join(folder, "config", "*.yaml")) {
		installed, env := install(t, read(t, path))
		cmd := exec.CommandContext(t.Context(), binary, "validate", "--config", installed)
		cmd.Env = env
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", path, err, strings.ReplaceAll(string(output), installed, path))
		}
	}
}

// install writes config to a scratch directory with the files that it names, and returns its path
// and the variables that it reads. A name's ending says what goes into it.
func install(t *testing.T, config string) (path string, env []string) {
	dir, cert := t.TempDir(), pki.NewCA(t)
	content := func(name string) string {
		switch {
		case strings.HasSuffix(name, ".crt"):
			return read(t, cert.CertFile)
		case strings.HasSuffix(name, ".key"):
			return read(t, cert.KeyFile)
		case strings.HasSuffix(name, "REDIS_URL"):
			return "redis://redis:6379/0"
		}
		return rig.NewKey() + "\n" // good as a key, and as any other secret
	}

	config = strings.ReplaceAll(config, "ile: /", "ile: "+dir+"/") // file, caFile and the like
	for _, m := range regexp.MustCompile(`[fF]ile: ([^\s,}]+)`).FindAllStringSubmatch(config, -1) {
		file := filepath.Join(dir, strings.TrimPrefix(m[1], dir))
		harness.Must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		harness.Must(t, os.WriteFile(file, []byte(content(file)), 0o600))
	}
	for _, m := range regexp.MustCompile(`\benv: (\w+)`).FindAllStringSubmatch(config, -1) {
		env = append(env, m[1]+"="+content(m[1]))
	}
	path = filepath.Join(dir, "config.yaml")
	harness.Must(t, os.WriteFile(path, []byte(config), 0o600))
	return path, env
}
