package rig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The clusters of the files in deploy/envoy that lead to the bridge.
const (
	grpcCluster   = "bridge_grpc"
	publicCluster = "bridge_public"
	holdCluster   = "bridge_hold"
)

// withoutRetries overrides a file's retries, and puts Envoy's default cap back on ejection.
const withoutRetries = `
layered_runtime:
  layers:
  - name: as_on_cilium
    static_layer: {upstream.use_retry: 0, outlier_detection.max_ejection_percent: 10}
`

// Envoy is the gateway.
type Envoy struct {
	*Process
	Address, Admin string

	dir      string
	clusters []string
}

// startEnvoy runs a shipped file with its ports filled in. The bridge's clusters take their endpoints
// from files in place of the one address, so that replicas can come and go.
func (r *Rig) startEnvoy() (*Envoy, error) {
	program, err := Tool("envoy", "make envoy")
	if err != nil {
		return nil, err
	}
	root, err := Root()
	if err != nil {
		return nil, err
	}
	shipped, err := os.ReadFile(filepath.Join(root, "deploy", "envoy", cmp.Or(r.opts.Envoy, "envoy.yaml")))
	if err != nil {
		return nil, err
	}
	e := &Envoy{dir: r.Dir}
	for _, address := range []*string{&e.Address, &e.Admin} {
		if *address, err = r.Address(); err != nil {
			return nil, err
		}
	}

	config := string(shipped)
	if r.opts.EditEnvoy != nil {
		config = r.opts.EditEnvoy(config)
	}
	assignment := regexp.MustCompile(`    load_assignment:\n      cluster_name: (bridge_\w+)\n(?:      .*\n)+`)
	for _, m := range assignment.FindAllStringSubmatch(config, -1) {
		e.clusters = append(e.clusters, m[1])
	}
	config = assignment.ReplaceAllString(config,
		"    type: EDS\n    eds_cluster_config: {eds_config: {path_config_source: {path: "+filepath.Join(r.Dir, "${1}.yaml")+"}}}\n")
	config = strings.NewReplacer(
		"port_value: 10000}", "port_value: "+port(e.Address)+"}",
		"port_value: 9901}", "port_value: "+port(e.Admin)+"}",
		"port_value: 3000}", "port_value: "+port(r.App.Address)+"}",
	).Replace(config)

	if !r.opts.Retries {
		config += withoutRetries
	}

	path := filepath.Join(r.Dir, "envoy.yaml")
	if err := cmp.Or(os.WriteFile(path, []byte(config), 0o600), e.writeEndpoints(nil)); err != nil {
		return nil, err
	}
	e.Process, err = r.Run(nil, program, "-c", path, "--disable-hot-restart", "--concurrency", "1", "--log-level", "warn",
		"--service-node", "rig", "--service-cluster", "rig", "--file-flush-interval-msec", "200")
	if err != nil {
		return nil, err
	}
	return e, e.WaitFor(func() error {
		state, err := get("http://" + e.Admin + "/ready")
		if err == nil && (strings.TrimSpace(state) != "LIVE" || !accepts(e.Address)) {
			return fmt.Errorf("state %s", state)
		}
		return err
	})
}

func (e *Envoy) writeEndpoints(endpoints map[string][]string) error {
	for _, cluster := range e.clusters {
		var hosts []string
		for _, address := range endpoints[cluster] {
			hosts = append(hosts, "{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: "+port(address)+"}}}}")
		}
		resource := fmt.Sprintf(`resources:
- "@type": type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment
  cluster_name: %s
  endpoints: [{lb_endpoints: [%s]}]
`, cluster, strings.Join(hosts, ", "))
		if err := writeFile(filepath.Join(e.dir, cluster+".yaml"), []byte(resource)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Envoy) setEndpoints(endpoints map[string][]string) error {
	if err := e.writeEndpoints(endpoints); err != nil {
		return err
	}
	return e.WaitFor(func() error {
		report, err := get("http://" + e.Admin + "/clusters")
		if err != nil {
			return err
		}
		for _, cluster := range e.clusters {
			var have []string
			for _, m := range regexp.MustCompile(`(?m)^`+cluster+`::([\d.:]+)::health_flags`).FindAllStringSubmatch(report, -1) {
				have = append(have, m[1])
			}
			if slices.Sort(have); !slices.Equal(have, slices.Sorted(slices.Values(endpoints[cluster]))) {
				return fmt.Errorf("cluster %s has %v, want %v", cluster, have, endpoints[cluster])
			}
		}
		return nil
	})
}

// FailedChecks returns Envoy's own count of the Checks that timed out or broke: the dropped requests.
func (e *Envoy) FailedChecks() (int, error) {
	stats, err := get("http://" + e.Admin + "/stats?filter=^http.*ext_authz.*error$")
	if err != nil {
		return 0, err
	}
	counts := regexp.MustCompile(`(?m): (\d+)$`).FindAllStringSubmatch(stats, -1)
	if len(counts) == 0 {
		return 0, fmt.Errorf("no ext_authz statistic in %q", stats)
	}
	total := 0
	for _, m := range counts {
		n, _ := strconv.Atoi(m[1]) // it is digits
		total += n
	}
	return total, nil
}
