package monitoring

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

type dashboard struct {
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

func TestEveryDashboardQueryHasDataAndItsLegendsLabels(t *testing.T) {
	_, data := shipped(t, "deploy/monitoring/dashboard.json")
	var board dashboard
	harness.Must(t, json.Unmarshal(data, &board))
	r := harness.Start(t, rig.Options{Redis: true})
	p := startPrometheus(t, r)
	r.Redis.Kill() // so that a gate has something to show

	variables := strings.NewReplacer("$job", "authzbridge", "$instance", r.Bridges()[0].Admin, "$__rate_interval", "1m", "$__range", "1h")
	checked := 0
	check := func(title, expr string, labels []string) {
		checked++
		harness.Eventually(t, 30*time.Second, func() error {
			// The comparison drops NaN, which is a percentile of nothing.
			series, err := p.query("(" + variables.Replace(expr) + ") >= 0")
			if err != nil || slices.ContainsFunc(series, func(s map[string]string) bool {
				return !slices.ContainsFunc(labels, func(label string) bool { return s[label] == "" })
			}) {
				return err
			}
			harness.Deliver(t, r, rand.Text(), rig.Call{})
			r.Do(rig.Call{})
			return fmt.Errorf("%s: %s has no series with labels %v: %v", title, expr, labels, series)
		})
	}

	for _, variable := range board.Templating.List {
		if m := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query); m != nil {
			check("a variable", m[1], m[2:])
		} else if variable.Type != "datasource" {
			t.Errorf("cannot check the variable %+v", variable)
		}
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			var labels []string
			for _, m := range regexp.MustCompile(`\{\{(\w+)\}\}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				labels = append(labels, m[1])
			}
			check(panel.Title, target.Expr, labels)
		}
	}
	if want := strings.Count(string(data), `"expr"`) + strings.Count(string(data), "label_values"); checked != want {
		t.Errorf("checked %d queries of %d", checked, want)
	}
	t.Logf("checked %d queries", checked)
}

func TestTheManualListsEveryMetricAndAlert(t *testing.T) {
	r := harness.Start(t, rig.Options{Redis: true})
	harness.Deliver(t, r, "billing", rig.Call{})
	harness.Deliver(t, r, "billing", rig.Call{})
	metrics, err := r.Bridges()[0].Metrics()
	harness.Must(t, err)
	_, rules := shipped(t, "deploy/monitoring/alerts.yaml")
	_, manual := shipped(t, "docs/operating.md")

	names := regexp.MustCompile(`(?:# TYPE authzbridge_|alert: Authzbridge)(\w+)`).FindAllStringSubmatch(metrics+string(rules), -1)
	if len(names) < 20 {
		t.Fatalf("found only %v", names)
	}
	for _, m := range names {
		if !strings.Contains(string(manual), "\n| `"+m[1]+"` |") {
			t.Errorf("docs/operating.md has no row for %s", m[1])
		}
	}
}
