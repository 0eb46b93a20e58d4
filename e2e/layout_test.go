package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/authzbridge/authzbridge/"
	for packages, allowed := range map[string][]string{
		"internal/base/...": {"internal/base"},
		"cache/...":         {"internal/base", "cache"},
		"exchange/...":      {"internal/base", "exchange"},
		"readiness/...":     {"internal/base", "readiness"},
		"authz/...":         {"internal/base", "cache", "exchange", "authz"},
		"cmd/authzbridge": {
			"internal/base", "cache", "exchange", "readiness", "authz",
			"internal/app", "internal/config", "internal/doctor", "internal/limit", "internal/login", "internal/wiring", "cmd/authzbridge",
		},
	} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+packages).Output()
		harness.Must(t, err)
		for dep := range strings.FieldsSeq(string(deps)) {
			own, isOwn := strings.CutPrefix(dep, module)
			if isOwn && !slices.ContainsFunc(allowed, func(dir string) bool { return strings.HasPrefix(own+"/", dir+"/") }) {
				t.Errorf("%s imports %s", packages, own)
			}
		}
	}
}
