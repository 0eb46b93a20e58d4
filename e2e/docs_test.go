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

// pages lists the files that match the patterns, less the tests. Paths start at the repository's root.
func pages(t *testing.T, patterns ...string) (found []string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join("..", pattern))
		harness.Must(t, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				found = append(found, strings.TrimPrefix(path, "../"))
			}
		}
	}
	return found
}

// contents joins the files that match the patterns, less the tests.
func contents(t *testing.T, patterns ...string) (all string) {
	for _, path := range pages(t, patterns...) {
		text, err := os.ReadFile(filepath.Join("..", path))
		harness.Must(t, err)
		all += string(text)
	}
	return all
}

// captures returns the first group of each match.
func captures(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func denialCodes(t *testing.T) []string {
	return captures(`(?:Code: +|badRequest\(|forbidden\(|unavailable\(|show\()"(\w+)"`, contents(t, "authz/*.go", "internal/login/*.go"))
}

func metricNames(t *testing.T) []string {
	return captures(`\b(?:counter|histogram|gauge|metric)\("(\w+)"`, contents(t, "authz/internal/telemetry/*.go", "internal/app/*.go"))
}

// configurationSections lists the keys of each mapping in what `authzbridge schema` prints. A key of a
// nested mapping is listed with its parent too, as in check.wait.
func configurationSections(t *testing.T) (sections [][]string) {
	output, err := runBridge("", "schema")
	harness.Must(t, err)
	var schema jsonschema.Schema
	harness.Must(t, json.Unmarshal([]byte(output), &schema))
	for _, section := range append(slices.Collect(maps.Values(schema.Definitions)), &schema) {
		var keys []string
		for key, value := range section.Properties {
			keys = append(keys, key)
			if nested := schema.Definitions[strings.TrimPrefix(value.Ref, "#/definitions/")]; nested != nil {
				for inner := range nested.Properties {
					keys = append(keys, key+"."+inner)
				}
			}
		}
		sections = append(sections, keys)
	}
	return sections
}

func TestTheManualNamesEveryCodeKeyAndMetric(t *testing.T) {
	keys := slices.DeleteFunc(slices.Concat(configurationSections(t)...), func(key string) bool { return strings.Contains(key, ".") })
	for _, c := range []struct {
		names  []string
		manual string
	}{
		{denialCodes(t), contents(t, "docs/denials.md")},
		{keys, contents(t, "docs/configuration.md", "docs/providers.md", "docs/validation.md", "docs/claims.md", "docs/login.md", "docs/redis.md", "docs/teams.md")},
		{metricNames(t), contents(t, "docs/operating.md")},
	} {
		if len(c.names) < 15 {
			t.Errorf("found only %v", c.names)
		}
		for _, name := range c.names {
			if !regexp.MustCompile("[`._{ ]" + name + "[`.:{]").MatchString(c.manual) {
				t.Errorf("%s is not documented", name)
			}
		}
	}
}

// A reference table is known by its header. The names in its first column must all belong to one set,
// so a real key in the wrong section's table fails too.
func TestReferenceTablesListOnlyCodesKeysAndMetricsThatExist(t *testing.T) {
	for header, sets := range map[string][][]string{
		`Code \| Status`:       {denialCodes(t)},
		`Key[^|\n]*\| Default`: configurationSections(t),
		`Metric \|`:            {metricNames(t)},
	} {
		listed := 0
		for _, page := range pages(t, "docs/*.md") {
			for _, rows := range captures(`(?m)^\| `+header+`.*\n((?:\|.*\n)+)`, contents(t, page)) {
				names := captures("`([^`]+)`", strings.Join(captures(`(?m)^\|([^|]*)`, rows), " "))
				listed += len(names)
				unknown := names
				for _, set := range sets {
					rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(set, name) })
					if len(rest) < len(unknown) {
						unknown = rest
					}
				}
				if len(unknown) > 0 {
					t.Errorf("%s lists %v, which the product does not have", page, unknown)
				}
			}
		}
		if listed < 15 {
			t.Errorf("tables headed %s list only %d names", header, listed)
		}
	}
}

// prose returns a page without its fenced blocks.
func prose(t *testing.T, page string) string {
	return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(contents(t, page), "")
}

// anchors lists the anchors that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (found []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range captures(`(?m)^#+ (.*)`, prose(t, page)) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return found
}

func TestEveryRelativeLinkInTheManualResolves(t *testing.T) {
	links := 0
	for _, page := range pages(t, "README.md", "CONTRIBUTING.md", "docs/*.md") {
		for _, link := range captures(`(?m)(?:\]\(|^\[[^\]]+\]: +)([^\s)]+)`, prose(t, page)) {
			if strings.Contains(link, ":") { // it has a scheme
				continue
			}
			links++
			file, anchor, hasAnchor := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link)
			} else if hasAnchor && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, link, target)
			}
		}
	}
	if links < 100 {
		t.Errorf("found only %d links", links)
	}
}
