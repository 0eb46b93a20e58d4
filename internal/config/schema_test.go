package config

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func checkSchema(t *testing.T, text string) error {
	t.Helper()
	schema, err := spec.Schema().Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var instance any
	if err := yaml.Unmarshal([]byte(text), &instance); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(instance)
}

func TestTheSchemaTakesTheDeployedFiles(t *testing.T) {
	for _, path := range []string{"compose/bridge.yaml", "kubernetes/sidecar/bridge.yaml"} {
		text, err := os.ReadFile("../../deploy/" + path)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkSchema(t, string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheSchemaAndTheLoaderAgreeOnTheWordsThatExchangeChecks(t *testing.T) {
	for setting, want := range map[string]bool{
		"preset: KeyCloak":               true,
		`preset: ""`:                     true,
		"preset: keycloack":              false,
		"clientAuth: Post":               true,
		"clientAuth: client_secret_post": true,
		"clientAuth: digest":             false,
		"errors: {busy: Unavailable}":    true,
		"errors: {busy: overloaded}":     false,
	} {
		text := strings.Replace(clean, "clientId: bridge", "clientId: bridge\n    "+setting, 1)
		_, loaded := load(t, text, nil)
		if validated := checkSchema(t, text); (loaded == nil) != want || (validated == nil) != want {
			t.Errorf("%s: the loader says %v, and the schema %v", setting, loaded, validated)
		}
	}
}
