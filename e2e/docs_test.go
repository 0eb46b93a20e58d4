package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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

func TestTheManualNamesEveryCodeKeyAndMetric(t *testing.T) {
	for _, c := range []struct{ pattern, source, manual string }{
		{`(?:Code: +|badRequest\(|forbidden\(|unavailable\(|show\()"(\w+)"`, contents(t, "authz/*.go", "internal/login/*.go"), contents(t, "docs/denials.md")},
		{`\.(?:get|section)\("(\w+)"`, contents(t, "internal/config/*.go"), contents(t, "docs/configuration.md", "docs/providers.md", "docs/login.md", "docs/redis.md")},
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
