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
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestDistArchives(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	output(t, exec.Command("make", "-C", repository, "dist", "DIST="+dist, "VERSION="+version))
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	harness.Must(t, err)

	name := func(platform string) string { return "authzbridge_" + version + "_" + platform }
	binary := func(platform, program string) string { return filepath.Join(unpacked, name(platform), program) }
	programs, native := []string{"authzbridge", "loadtest"}, runtime.GOOS+"_"+runtime.GOARCH

	for _, platform := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"} {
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

	t.Run("the Linux binaries are static and for their machines", func(t *testing.T) {
		for platform, want := range map[string]elf.Machine{"linux_amd64": elf.EM_X86_64, "linux_arm64": elf.EM_AARCH64} {
			for _, program := range programs {
				if got := wantStatic(t, binary(platform, program)); got != want {
					t.Errorf("%s of %s is for %s", program, platform, got)
				}
			}
		}
	})

	t.Run("the macOS binaries are for their machines", func(t *testing.T) {
		for platform, want := range map[string]macho.Cpu{"darwin_amd64": macho.CpuAmd64, "darwin_arm64": macho.CpuArm64} {
			for _, program := range programs {
				file, err := macho.Open(binary(platform, program))
				harness.Must(t, err)
				if file.Cpu != want {
					t.Errorf("%s of %s is for %s", program, platform, file.Cpu)
				}
				file.Close()
			}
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
