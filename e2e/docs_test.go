package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

// contents joins the files that match the patterns, less the tests.
func contents(t *testing.T, patterns ...string) (all string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join("..", pattern))
		harness.Must(t, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				text, err := os.ReadFile(path)
				harness.Must(t, err)
				all += string(text)
			}
		}
	}
	return all
}

// configurationKeys joins the keys in what `authzbridge schema` prints.
func configurationKeys(t *testing.T) string {
	output, err := runBridge("", "schema")
	harness.Must(t, err)
	var schema jsonschema.Schema
	harness.Must(t, json.Unmarshal([]byte(output), &schema))
	keys := slices.Collect(maps.Keys(schema.Properties))
	for _, section := range schema.Definitions {
		keys = slices.AppendSeq(keys, maps.Keys(section.Properties))
	}
	return strings.Join(keys, " ")
}

func TestTheManualNamesEveryCodeKeyAndMetric(t *testing.T) {
	for _, c := range []struct{ pattern, source, manual string }{
		{`(?:Code: +|badRequest\(|forbidden\(|unavailable\(|show\()"(\w+)"`, contents(t, "authz/*.go", "internal/login/*.go"), contents(t, "docs/denials.md")},
		{`(\w+)`, configurationKeys(t), contents(t, "docs/configuration.md", "docs/providers.md", "docs/validation.md", "docs/claims.md", "docs/login.md", "docs/redis.md", "docs/teams.md")},
		{`\b(?:counter|histogram|gauge|metric)\("(\w+)"`, contents(t, "authz/internal/telemetry/*.go", "internal/app/*.go"), contents(t, "docs/operating.md")},
	} {
		names := regexp.MustCompile(c.pattern).FindAllStringSubmatch(c.source, -1)
		if len(names) < 15 {
			t.Errorf("%s finds only %d names", c.pattern, len(names))
		}
		for _, name := range names {
			if !regexp.MustCompile("[`._{ ]" + name[1] + "[`.:{]").MatchString(c.manual) {
				t.Errorf("%s is not documented", name[1])
			}
		}
	}
}
