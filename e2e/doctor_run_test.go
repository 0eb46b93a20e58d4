package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// doctorThroughGateway runs doctor beside the first replica, with a good token. args override.
func doctorThroughGateway(t *testing.T, r *rig.Rig, args ...string) harness.DoctorRun {
	t.Helper()
	return harness.Doctor(t, r.Provider.APIToken("doctor"), append([]string{"--config", r.Bridges()[0].ConfigPath, "--url", r.URL()}, args...)...)
}

// doctorFile writes a file that no bridge is running, as on a laptop. Its ports are reserved, and closed.
func doctorFile(t *testing.T, r *rig.Rig, config string) string {
	t.Helper()
	idle := *r.Bridges()[0]
	var err error
	idle.Admin, err = r.Address()
	harness.Must(t, err)
	idle.ConfigPath = filepath.Join(t.TempDir(), "authzbridge.yaml")
	harness.Must(t, idle.WriteConfig(config))
	return idle.ConfigPath
}

func doctorAwait(t *testing.T, p *rig.Process, pattern string) {
	t.Helper()
	harness.Eventually(t, 30*time.Second, func() error {
		if !regexp.MustCompile(pattern).MatchString(p.Output()) {
			return fmt.Errorf("no %s in:\n%s", pattern, p.Output())
		}
		return nil
	})
}
