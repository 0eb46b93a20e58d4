package gateways

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
)

// startBehindProcess starts a rig for a gateway that runs from a file, and prints that file.
func startBehindProcess(t *testing.T, mode contract.Mode, name string, flags ...string) (g contract.Gateway, file string) {
	r := harness.Start(t, contract.Options("http"))
	g = contract.Gateway{Rig: r, Mode: mode, Address: freeAddress(t, r)}
	if flags = append(flags, "--gateway", name, "--app", r.App.Address, "--app-grpc-port", portOf(r.App.Address)); name != "traefik" {
		flags = append(flags, "--listen", g.Address)
	}
	return g, wiring(t, r, flags...)
}

// pinned returns a program that make installed. PATH is not searched, as the docs name the versions.
func pinned(t *testing.T, group, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", ".tools", group, "bin", name))
	harness.Must(t, err)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is missing; install it with: make test-gateways", name)
	}
	return path
}

func TestEnvoy(t *testing.T) {
	for _, mode := range []contract.Mode{contract.GRPC, contract.Hold, contract.Mixed} {
		t.Run(string(mode), func(t *testing.T) {
			g, file := startBehindProcess(t, mode, "envoy", "--mode", string(mode), "--admin", "off")
			launchEnvoy(t, g, write(t, g.Rig, "gateway.yaml", file))
			gateway{Gateway: g}.runSuite(t, http.StatusForbidden)
		})
	}
}

func TestTraefik(t *testing.T) {
	g, file := startBehindProcess(t, contract.ForwardAuth, "traefik")
	write(t, g.Rig, "routes.yaml", file)
	static := strings.Replace(read(t, "../../deploy/traefik/traefik.yaml"), "127.0.0.1:10000", g.Address, 1)
	launch(t, g, nil, pinned(t, "proxies", "traefik"), "--configFile", write(t, g.Rig, "traefik.yaml", static))
	gateway{Gateway: g}.runSuite(t, http.StatusInternalServerError)
}

func TestCaddy(t *testing.T) {
	// The older one's forward_auth keeps a client's header if the bridge sends none.
	for _, group := range []string{"proxies", "older-caddy"} {
		t.Run(group, func(t *testing.T) {
			g, file := startBehindProcess(t, contract.ForwardAuth, "caddy")
			env := []string{"XDG_CONFIG_HOME=" + g.Rig.Dir, "XDG_DATA_HOME=" + g.Rig.Dir}
			launch(t, g, env, pinned(t, group, "caddy"), "run", "--config", write(t, g.Rig, "Caddyfile", file))
			gateway{Gateway: g}.runSuite(t, http.StatusBadGateway)
		})
	}
}

func TestNginx(t *testing.T) {
	g, file := startBehindProcess(t, contract.ForwardAuth, "nginx")
	// Where conda-forge's nginx keeps its state.
	for _, dir := range []string{"log", "run", "tmp"} {
		harness.Must(t, os.MkdirAll(filepath.Join(g.Rig.Dir, "var", dir, "nginx"), 0o700))
	}
	globals := "daemon off; master_process off;" // one process, so that none outlives the test
	if os.Getuid() == 0 {
		globals += " user root;" // its default group, nobody, may not exist
	}
	launch(t, g, nil, pinned(t, "proxies", "nginx"), "-p", g.Rig.Dir, "-c", write(t, g.Rig, "nginx.conf", file), "-e", "stderr", "-g", globals)
	gateway{Gateway: g}.runSuite(t, http.StatusInternalServerError)
}
