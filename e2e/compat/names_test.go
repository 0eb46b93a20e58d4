package compat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

func TestAReleasesFlagsMetricsAndCodesAreStillThere(t *testing.T) {
	record := func(t *testing.T, folder string) {
		save(t, filepath.Join(folder, "names.txt"), strings.Join(names(t, *checkout, buildRelease(t)), "\n")+"\n")
	}
	eachRelease(t, record, func(t *testing.T, folder string) {
		today := names(t, thisTree, harness.Binary())
		for name := range strings.SplitSeq(strings.TrimSpace(read(t, filepath.Join(folder, "names.txt"))), "\n") {
			if !slices.Contains(today, name) {
				t.Errorf("gone: %s", name)
			}
		}
	})
}

// names lists what scripts, dashboards and clients depend on.
func names(t *testing.T, tree, binary string) (all []string) {
	for kind, found := range map[string][]string{"command": commands(t, binary), "metric": metrics(t, binary), "code": codes(t, tree)} {
		if len(found) == 0 {
			t.Fatalf("found no %s", kind)
		}
		for _, name := range found {
			all = append(all, kind+" "+name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// commands lists each subcommand, alone and with each flag in its help.
func commands(t *testing.T, binary string) (found []string) {
	for _, command := range matches(`(?m)^  ([a-z]+)  `, run(t, "", binary, "--help")) {
		found = append(found, command)
		for _, flags := range matches(`(?m)^ +((?:-\w, )?--[\w-]+)`, run(t, "", binary, command, "--help")) {
			for flag := range strings.SplitSeq(flags, ", ") {
				found = append(found, command+" "+flag)
			}
		}
	}
	return found
}

// metrics lists each metric with its type, and each series with each label, once an exchange has run.
func metrics(t *testing.T, binary string) []string {
	s := start(t, binary, newSample(t, thisTree))
	s.arrives(s.api(acceptedToken))
	text, err := s.Bridges()[0].Metrics()
	harness.Must(t, err)

	found := matches(`(?m)^# TYPE (authzbridge_.*)`, text)
	for _, series := range matches(`(?m)^(authzbridge_\w+\{.*)\}`, text) {
		name, labels, _ := strings.Cut(series, "{")
		for _, label := range matches(`(\w+)="`, labels) {
			found = append(found, name+"{"+label+"}")
		}
	}
	return found
}

// codes lists each code with its statuses, as the manual gives them, if the product's source has it too.
// That the bridge answers with them is for the end-to-end tests to show.
func codes(t *testing.T, tree string) (found []string) {
	var source strings.Builder
	for _, path := range productFiles(t, tree) {
		if filepath.Base(filepath.Dir(path)) != "doctor" { // it names codes only to explain them
			source.WriteString(read(t, path))
		}
	}
	for _, row := range matches("(?m)^\\| `(\\w+` \\| [\\d, ]+)\\|", read(t, filepath.Join(tree, "docs", "denials.md"))) {
		code, statuses, _ := strings.Cut(row, "`")
		for _, status := range matches(`(\d+)`, statuses) {
			if strings.Contains(source.String(), `"`+code+`"`) {
				found = append(found, code+" "+status)
			}
		}
	}
	return found
}

// matches returns the first group of each match.
func matches(pattern, text string) (groups []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, m[1])
	}
	return groups
}
