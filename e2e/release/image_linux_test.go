package release

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func TestTheImage(t *testing.T) {
	const name = "localhost/authzbridge"
	ca := pki.NewCA(t)
	b := newBuildah(t)
	b.build(name, ca.CertFile)

	var image struct {
		Manifest string
		OCIv1    struct {
			Config struct {
				User            string
				Entrypoint, Cmd []string
			}
		}
	}
	harness.Must(t, json.Unmarshal([]byte(output(t, b.command("inspect", "--type=image", name))), &image))
	config := image.OCIv1.Config
	container := output(t, b.command("from", "--pull-never", name))

	t.Run("is under 70 MB uncompressed", func(t *testing.T) {
		var manifest struct{ Layers []struct{ Size int64 } }
		harness.Must(t, json.Unmarshal([]byte(image.Manifest), &manifest))
		// The stand-in has one CA root, where the real bundle takes about this much.
		size := int64(250_000)
		for _, layer := range manifest.Layers {
			size += layer.Size
		}
		t.Logf("the image is %.1f MB", float64(size)/1e6)
		if len(manifest.Layers) == 0 || size >= 70e6 {
			t.Errorf("%d layers take %d bytes", len(manifest.Layers), size)
		}
	})

	t.Run("runs as a numeric user other than root", func(t *testing.T) {
		if config.User != "65532:65532" {
			t.Errorf("the user is %q", config.User)
		}
	})

	t.Run("has the binary on its PATH, with the version stamped", func(t *testing.T) {
		wantVersion(t, b.command("run", container, "authzbridge", "version"))
	})

	t.Run("serves a cold request, trusting the provider by its CA roots", func(t *testing.T) {
		server := &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "provider").Certificate}}
		// The container takes over the addresses and the file of the rig's own replica.
		r := harness.Start(t, rig.Options{Provider: idp.Options{TLS: server}, Unready: true})
		bridge := r.Bridges()[0]
		bridge.Kill()

		harness.Must(t, os.Chmod(bridge.ConfigPath, 0o644))
		run := b.command(slices.Concat(
			[]string{"run", "--volume=" + bridge.ConfigPath + ":/etc/authzbridge/config.yaml:ro", container, "--"},
			config.Entrypoint, config.Cmd)...)
		var err error
		bridge.Process, err = r.Run(run.Env, run.Path, run.Args[1:]...)
		harness.Must(t, err)
		// The container can outlive a killed buildah, but it shares buildah's process group.
		t.Cleanup(func() { _ = syscall.Kill(-bridge.PID(), syscall.SIGKILL) })
		harness.Must(t, bridge.WaitReady())
		coldRequest(t, r, r.Envoy.Address, "localhost", 3)
	})
}
