package interop

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/holding"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// proxy is a program with a configuration in deploy/, under its name.
type proxy struct {
	name string
	// args run it in dir, which holds the configuration.
	args func(dir string) []string
	// whenDown is its status when the bridge does not answer.
	whenDown int
}

func proxies() []proxy {
	return []proxy{
		{"traefik", func(string) []string { return []string{"--configFile", "traefik.yaml"} }, http.StatusInternalServerError},
		{"caddy", func(string) []string { return []string{"run", "--config", "Caddyfile"} }, http.StatusBadGateway},
		{"nginx", nginxArgs, http.StatusInternalServerError},
	}
}

func nginxArgs(dir string) []string {
	globals := "daemon off; master_process off;" // one process, so that none outlives the test
	if os.Getuid() == 0 {
		globals += " user root;" // its default group, nobody, may not exist
	}
	return []string{"-p", dir, "-c", "nginx.conf", "-e", "stderr", "-g", globals}
}

func TestForwardAuthKeepsTheContract(t *testing.T) {
	for _, p := range proxies() {
		t.Run(p.name, func(t *testing.T) {
			g := p.start(t, func(shipped string) string { return shipped })
			g.Run(t)
			t.Run("a cold WebSocket opens", func(t *testing.T) {
				track := &track{t: t, rig: g.Rig, origin: g.Origin, host: holding.APIHost, protocol: http1}
				track.record()
				track.wantIntact(webSocketClient(), get)
			})
			t.Run("nothing passes while the bridge is down", func(t *testing.T) { g.RunBridgeDown(t, p.whenDown) })
		})
	}
}

func TestForwardAuthPassesCustomHeadersOnceTheyAreListed(t *testing.T) {
	for _, p := range proxies() {
		t.Run(p.name, func(t *testing.T) { p.start(t, listCustomHeaders).RunCustomHeaders(t) })
	}
}

// listCustomHeaders repeats the lines of the example header for two more, as the files' comments ask.
func listCustomHeaders(shipped string) string {
	return regexp.MustCompile(`(?mi)^[^#\n]*x[-_]user.*\n`).ReplaceAllStringFunc(shipped, func(line string) string {
		return line +
			strings.NewReplacer("-User", "-Api-Key", "_User", "_Api_Key", "_user", "_api_key").Replace(line) +
			strings.NewReplacer("-User", "-App-Token", "_User", "_App_Token", "_user", "_app_token").Replace(line)
	})
}

// start runs the proxy on its shipped files, with their ports filled in, in front of one replica.
func (p proxy) start(t *testing.T, edit func(string) string) holding.Gateway {
	r := harness.Start(t, holding.Options())
	address, err := r.Address()
	harness.Must(t, err)
	bridge := r.Bridges()[0]
	ports := strings.NewReplacer(
		":10000", address[strings.IndexByte(address, ':'):],
		"127.0.0.1:9002", bridge.Hold, "127.0.0.1:8080", bridge.Public, "127.0.0.1:3000", r.App.Address,
	)

	files, err := os.ReadDir(inCheckout(t, filepath.Join("deploy", p.name)))
	harness.Must(t, err)
	for _, file := range files {
		shipped := readFromCheckout(t, filepath.Join("deploy", p.name, file.Name()))
		harness.Must(t, os.WriteFile(filepath.Join(r.Dir, file.Name()), []byte(ports.Replace(edit(shipped))), 0o600))
	}
	// Where conda-forge's nginx keeps its state. Caddy's goes under XDG_*.
	for _, dir := range []string{"log", "run", "tmp"} {
		harness.Must(t, os.MkdirAll(filepath.Join(r.Dir, "var", dir, "nginx"), 0o700))
	}

	process, err := r.Run([]string{"XDG_CONFIG_HOME=" + r.Dir, "XDG_DATA_HOME=" + r.Dir}, pinned(t, "proxies", p.name), p.args(r.Dir)...)
	harness.Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s said:\n%.4000s", p.name, process.Output())
		}
	})
	g := holding.Gateway{Rig: r, Origin: "http://" + address, ForwardAuth: true}
	harness.Must(t, process.WaitFor(func() error {
		if result := g.Do(rig.Call{Target: "/_bridge/"}); result.Code == "" {
			return fmt.Errorf("no answer from the bridge: %s", result)
		}
		return nil
	}))
	return g
}
