// Package monitoring runs the shipped alerts and dashboard in a real Prometheus that scrapes the rig.
package monitoring

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestMain(m *testing.M) { harness.Main(m) }

type prometheus struct {
	rig     *rig.Rig
	address string
}

func shipped(t *testing.T, path string) (fullPath string, data []byte) {
	root, err := rig.Root()
	harness.Must(t, err)
	fullPath = filepath.Join(root, path)
	data, err = os.ReadFile(fullPath)
	harness.Must(t, err)
	return fullPath, data
}

// startPrometheus scrapes the rig's first replica and its Envoy, and evaluates the shipped rules.
func startPrometheus(t *testing.T, r *rig.Rig) prometheus {
	program, err := rig.Tool("prometheus", "make test-monitoring")
	harness.Must(t, err)
	address, err := r.Address()
	harness.Must(t, err)
	rules, _ := shipped(t, "deploy/monitoring/alerts.yaml")
	harness.Must(t, os.WriteFile(filepath.Join(r.Dir, "prometheus.yaml"), fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 250ms}
rule_files: [%q]
scrape_configs:
- {job_name: authzbridge, static_configs: [{targets: [%q]}]}
- {job_name: envoy, metrics_path: /stats/prometheus, static_configs: [{targets: [%q]}]}
`, rules, r.Bridges()[0].Admin, r.Envoy.Admin), 0o600))

	process, err := r.Run(nil, program, "--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", "--web.listen-address="+address)
	harness.Must(t, err)
	p := prometheus{r, address}
	harness.Must(t, process.WaitFor(func() error { return p.has("sum(up) == 2") }))
	return p
}

// query returns the labels of each series that expr yields now.
func (p prometheus) query(expr string) ([]map[string]string, error) {
	result := p.rig.Do(rig.Call{Target: "http://" + p.address + "/api/v1/query?query=" + url.QueryEscape(expr)})
	var reply struct {
		Status string
		Data   struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if json.Unmarshal(result.Body, &reply) != nil || reply.Status != "success" {
		return nil, fmt.Errorf("%s: %s", expr, result)
	}
	var series []map[string]string
	for _, s := range reply.Data.Result {
		series = append(series, s.Metric)
	}
	return series, nil
}

func (p prometheus) has(expr string) error {
	series, err := p.query(expr)
	if err == nil && len(series) == 0 {
		return fmt.Errorf("nothing for %s", expr)
	}
	return err
}
