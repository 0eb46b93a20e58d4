package release

import (
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestDistArchives(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	// Each platform takes minutes to compile, and these have both systems and both architectures.
	native := runtime.GOOS + "_" + runtime.GOARCH
	platforms := slices.Compact([]string{"linux_amd64", native, "darwin_arm64"})
	output(t, exec.Command("make", "-C", repository, "dist", "DIST="+dist, "VERSION="+version, "PLATFORMS="+strings.Join(platforms, " ")))
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	harness.Must(t, err)

	name := func(platform string) string { return "authzbridge_" + version + "_" + platform }
	binary := func(platform, program string) string { return filepath.Join(unpacked, name(platform), program) }
	programs := []string{"authzbridge", "loadtest"}

	for _, platform := range platforms {
		t.Run(platform+" matches its checksum and holds the licence", func(t *testing.T) {
			archive := name(platform) + ".tar.gz"
			content, err := os.ReadFile(filepath.Join(dist, archive))
			harness.Must(t, err)
			if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(content), archive); !strings.Contains(string(sums), line) {
				t.Errorf("SHA256SUMS lacks %q", line)
			}
			t.Logf("%s is %.1f MB", archive, float64(len(content))/1e6)

			output(t, exec.Command("tar", "-xzf", filepath.Join(dist, archive), "-C", unpacked))
			_, err = os.Stat(filepath.Join(unpacked, name(platform), "LICENSE"))
			harness.Must(t, err)
		})
	}

	t.Run("the binaries are for their machines, and static on Linux", func(t *testing.T) {
		for _, program := range programs {
			file, err := macho.Open(binary("darwin_arm64", program))
			harness.Must(t, err)
			if linux := wantStatic(t, binary("linux_amd64", program)); linux != elf.EM_X86_64 || file.Cpu != macho.CpuArm64 {
				t.Errorf("%s is for %s and %s", program, linux, file.Cpu)
			}
			file.Close()
		}
	})

	t.Run("this machine's binary serves a cold request outside the checkout", func(t *testing.T) {
		bridge := binary(native, "authzbridge")
		wantVersion(t, exec.Command(bridge, "version"))

		r, err := rig.Start(rig.Options{Binary: bridge})
		harness.Must(t, err)
		defer r.Close()
		coldRequest(t, r, r.Envoy.Address, "localhost", 3)
	})

	t.Run("this machine's loadtest drives a gateway outside the checkout", func(t *testing.T) {
		r := harness.Start(t, rig.Options{Binary: binary(native, "authzbridge")})
		harness.Must(t, r.WriteFile("tokens", r.Provider.APIToken("billing")))
		cmd := exec.Command(binary(native, "loadtest"), "--url", r.URL(), "--tokens", "tokens", "--rate", "10", "--duration", "1s", "--html", "report.html")
		cmd.Dir = r.Dir
		if got := output(t, cmd); !strings.Contains(got, "PASSED") {
			t.Errorf("loadtest says %q", got)
		}
	})
}
