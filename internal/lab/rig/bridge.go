package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/authzbridge/authzbridge/readiness"
)

// Bridge is one replica.
type Bridge struct {
	*Process
	// The addresses of its listeners.
	GRPC, Public, Admin, Hold string
	ConfigPath                string

	rig *Rig
}

// StartBridge starts a replica with the rig's Config. Envoy sends it nothing until it is routed.
func (r *Rig) StartBridge() (*Bridge, error) {
	b := &Bridge{rig: r}
	var err error
	for _, address := range []*string{&b.GRPC, &b.Public, &b.Admin, &b.Hold} {
		if *address, err = r.Address(); err != nil {
			return nil, err
		}
	}
	b.ConfigPath = filepath.Join(r.Dir, "bridge-"+port(b.Admin)+".yaml")
	if err := b.WriteConfig(r.Config); err != nil {
		return nil, err
	}
	if b.Process, err = r.Run(r.opts.Env, r.opts.Binary, "serve", "--config", b.ConfigPath); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bridges = append(r.bridges, b)
	return b, nil
}

// Render completes config as Options.Config describes. A config with its own listen can use $GRPC,
// $PUBLIC, $ADMIN and $HOLD.
func (b *Bridge) Render(config string) string {
	r := b.rig
	defaults := []string{
		`listen: {grpc: "$GRPC", public: "$PUBLIC", admin: "$ADMIN", http: "$HOLD"}`,
		`keys: ["` + r.Key + `"]`,
		`shutdown: {delay: 1s}`,
	}
	if r.Redis != nil {
		defaults = append(defaults, `redis: {url: "redis://`+r.Redis.Address+`/0"}`)
	}
	for _, line := range defaults {
		key, _, _ := strings.Cut(line, " ")
		if !strings.Contains("\n"+config, "\n"+key) {
			config += "\n" + line + "\n"
		}
	}
	return strings.NewReplacer(
		"$TOKEN_ENDPOINT", r.Provider.TokenEndpoint(), "$ISSUER", r.Provider.Issuer(),
		"$GRPC", b.GRPC, "$PUBLIC", b.Public, "$ADMIN", b.Admin, "$HOLD", b.Hold,
	).Replace(config)
}

// WriteConfig replaces the replica's file, which it then reloads.
func (b *Bridge) WriteConfig(config string) error {
	return writeFile(b.ConfigPath, []byte(b.Render(config)))
}

// Readiness returns what /readyz says.
func (b *Bridge) Readiness() (status readiness.Status, err error) {
	body, err := get("http://" + b.Admin + "/readyz")
	if err != nil {
		return status, err
	}
	return status, json.Unmarshal([]byte(body), &status)
}

// WaitReady returns once the replica is ready.
func (b *Bridge) WaitReady() error {
	return b.WaitFor(func() error {
		status, err := b.Readiness()
		if err == nil && !status.Ready {
			return fmt.Errorf("not ready: %+v", status.Gates)
		}
		return err
	})
}

// Metrics returns the text of /metrics.
func (b *Bridge) Metrics() (string, error) { return get("http://" + b.Admin + "/metrics") }

// Metric sums the series of a metric that have all the given labels, each written as key="value".
func (b *Bridge) Metric(name string, labels ...string) (float64, error) {
	text, err := b.Metrics()
	if err != nil {
		return 0, err
	}
	var sum float64
series:
	for _, m := range regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(name)+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(text, -1) {
		for _, label := range labels {
			if !strings.Contains(m[1], label) {
				continue series
			}
		}
		value, err := strconv.ParseFloat(m[2], 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}

// WriteFile writes a file, and the folders above it, beside the replicas' configuration.
func (r *Rig) WriteFile(name, text string) error {
	path := filepath.Join(r.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeFile(path, []byte(text))
}

// writeFile moves the new file into place, which is the only change that Envoy notices.
func writeFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func port(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
