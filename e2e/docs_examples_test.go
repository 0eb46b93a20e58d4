package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

// minimalConfig supplies the top-level keys that an example leaves out.
const minimalConfig = `
providers:
  corp: {issuer: https://id.example.com, clientId: bridge, clientSecret: example}
routes:
  - {name: example, hosts: [example.com], public: true}
`

// An example's first line says what it is. Any other example is the bridge's configuration, or a part of it.
var (
	yamlBlock   = regexp.MustCompile("(?ms)^[ >]*(?:```|~~~)+ *(?i:ya?ml)\\b[^\n]*\n(.*?)^[ >]*(?:```|~~~)")
	foreignYAML = regexp.MustCompile(`^apiVersion|# (envoy\.yaml|manifest)$`)
	helmValues  = regexp.MustCompile(`# values\.yaml$`)
	teamFile    = regexp.MustCompile(`^# (\S+/\S+/\S+\.ya?ml)$`)
)

func TestEveryYAMLExampleInTheManualIsValid(t *testing.T) {
	examples := 0
	for _, page := range pages(t, "README.md", "docs/*.md") {
		text, dir := contents(t, page), t.TempDir()
		for _, at := range yamlBlock.FindAllStringSubmatchIndex(text, -1) {
			examples++
			if err := checkExample(t, dir, text[at[2]:at[3]]); err != nil {
				t.Errorf("%s:%d: %v", page, 1+strings.Count(text[:at[0]], "\n"), err)
			}
		}
	}
	if examples < 20 {
		t.Errorf("found only %d examples", examples)
	}
}

// checkExample checks one block. A page's blocks share dir, so a team's file joins the configuration before it.
func checkExample(t *testing.T, dir, block string) error {
	first, _, _ := strings.Cut(strings.TrimSpace(block), "\n")
	if foreignYAML.MatchString(first) {
		for document := range strings.SplitSeq(block, "\n---\n") {
			if err := yaml.Unmarshal([]byte(document), new(any)); err != nil {
				return err
			}
		}
		return nil
	}
	path := filepath.Join(dir, "authzbridge.yaml")
	if name := teamFile.FindStringSubmatch(first); name != nil {
		before, _ := runBridge("", "validate", "--config", path)
		writeExample(t, filepath.Join(dir, name[1]), block)
		if after, err := runBridge("", "validate", "--config", path); err != nil || after == before {
			return fmt.Errorf("the team's file adds no valid route: %s", after)
		}
		return nil
	}

	var config, keys map[string]any
	harness.Must(t, yaml.Unmarshal([]byte(minimalConfig), &config))
	if err := yaml.Unmarshal([]byte(block), &keys); err != nil {
		return err
	}
	if helmValues.MatchString(first) {
		inner, isMapping := keys["config"].(map[string]any)
		if !isMapping && keys["config"] != nil {
			return fmt.Errorf("config is not a mapping: %v", keys["config"])
		}
		keys = inner
	}
	if keys["routesFrom"] != nil {
		delete(config, "routes")
	}
	maps.Copy(config, keys)
	text, err := yaml.Marshal(config)
	harness.Must(t, err)
	writeExample(t, path, supplySecrets(t, dir, string(text)))
	if output, err := runBridge("", "validate", "--config", path); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// supplySecrets makes the variables, files and directories that config names, and returns config with its
// paths moved under dir. A name's ending says what it holds.
func supplySecrets(t *testing.T, dir, config string) string {
	ca := pki.NewCA(t)
	content := func(name string) string {
		pem := map[string]string{".crt": ca.CertFile, ".pem": ca.CertFile, ".key": ca.KeyFile}[filepath.Ext(name)]
		switch {
		case pem != "":
			text, err := os.ReadFile(pem)
			harness.Must(t, err)
			return string(text)
		case strings.HasSuffix(strings.ToLower(name), "url"):
			return "redis://redis:6379/0"
		}
		return rig.NewKey() // good as a key, and as any other secret
	}
	reference := regexp.MustCompile(`(?m)\b(env|file|\w+File|directory): (\S+)$`)
	return reference.ReplaceAllStringFunc(config, func(line string) string {
		key, name, _ := strings.Cut(line, ": ")
		path := filepath.Join(dir, name)
		switch key {
		case "env":
			t.Setenv(name, content(name))
			return line
		case "directory":
			harness.Must(t, os.MkdirAll(path, 0o700))
		default:
			writeExample(t, path, content(name))
		}
		return key + ": " + path
	})
}

func writeExample(t *testing.T, path, text string) {
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
}
