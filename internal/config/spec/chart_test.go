package spec

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

const (
	chart       = "../../../deploy/helm/authzbridge"
	chartSchema = chart + "/values.schema.json"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the chart's schema and CRD")

// configSchema is the schema of the chart's config value.
func configSchema() *jsonschema.Schema {
	s := Schema()
	s.Schema, s.Title, s.Comment = "", "", "Generated from internal/config/spec by `make schema`, from here to the end of the file."

	// The value goes into a ConfigMap, so it can say only where a secret is.
	s.Definitions["Secret"].Types = []string{"object", "null"}
	s.Definitions["SecretURL"].Pattern = "^[^@]*$"

	// The chart's templates refuse these with a better message, and range over the routes.
	for _, name := range []string{"listen", "keys", "shutdown"} {
		s.Properties[name] = &jsonschema.Schema{Description: "The chart writes this."}
	}
	for _, unused := range []string{"Listen", "Listener", "ListenerTLS", "Shutdown"} {
		delete(s.Definitions, unused)
	}
	routes := s.Properties["routes"]
	s.Properties["routes"] = &jsonschema.Schema{Description: routes.Description, Type: "array", Items: routes.Then.Items}
	return s
}

func TestTheChartsSchemaIsUpToDate(t *testing.T) {
	const marker = `"generatedConfig": `
	got, err := os.ReadFile(chartSchema)
	if err != nil {
		t.Fatal(err)
	}
	generated, err := json.MarshalIndent(configSchema(), "    ", "  ")
	if err != nil {
		t.Fatal(err)
	}
	generated = bytes.ReplaceAll(generated, []byte(`"#/`), []byte(`"#/definitions/generatedConfig/`))
	byHand, _, _ := bytes.Cut(got, []byte(marker))
	want := slices.Concat(byHand, []byte(marker), generated, []byte("\n  }\n}\n"))
	keepUpToDate(t, chartSchema, got, want)
}

func keepUpToDate(t *testing.T, path string, got, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(got, want) {
		t.Errorf("the chart's %s is out of date; run `make schema`", filepath.Base(path))
	}
}

// checkInChart checks the config of a values file against the chart's schema.
func checkInChart(t *testing.T, values []byte) error {
	t.Helper()
	text, err := os.ReadFile(chartSchema)
	if err != nil {
		t.Fatal(err)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	schema.Required = nil // Helm takes them from values.yaml
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var instance struct{ Config map[string]any }
	if err := yaml.Unmarshal(values, &instance); err != nil || instance.Config == nil {
		t.Fatalf("no config in %s: %v", values, err)
	}
	return resolved.Validate(map[string]any{"config": instance.Config})
}

func TestTheChartsSchemaTakesItsExamples(t *testing.T) {
	examples, err := filepath.Glob(chart + "/ci/*.yaml")
	if err != nil || len(examples) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, path := range examples {
		values, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkInChart(t, values); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheChartsSchemaTakesEveryReleasesExamples(t *testing.T) {
	examples, err := filepath.Glob("../../../e2e/compat/testdata/*/config/ci-*.yaml")
	if err != nil || len(examples) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, path := range examples {
		config, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// The recording adds keys, which the chart writes itself.
		config = regexp.MustCompile(`(?m)^keys:.*\n`).ReplaceAll(config, nil)
		if err := checkInChart(t, []byte("config:"+strings.ReplaceAll("\n"+string(config), "\n", "\n  "))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheChartsSchemaTakesNoSecretInTheClear(t *testing.T) {
	secrets := 0
	eachKey(reflect.TypeFor[File](), "config: VALUE", func(template string, typ reflect.Type) {
		if typ != reflect.TypeFor[Secret]() && typ != reflect.TypeFor[*SecretURL]() || strings.Contains(template, "keys:") {
			return
		}
		secrets++
		for form, want := range map[string]bool{"{env: A}": true, "{file: a}": true, `"redis://:hunter2@redis"`: false} {
			values := strings.Replace(template, "VALUE", form, 1)
			if err := checkInChart(t, []byte(values)); (err == nil) != want {
				t.Errorf("%s: got %v", values, err)
			}
		}
	})
	if secrets < 7 {
		t.Errorf("found only %d secrets", secrets)
	}
}
