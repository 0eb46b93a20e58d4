package loadtest

import (
	_ "embed" // for the page
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/authzbridge/authzbridge/internal/lab/loadtest/chart"
)

//go:embed report.html
var reportPage string

// row is one line of the account.
type row struct {
	Name, Detail string
	Count        int
}

func (r *Report) rows() []row {
	detail := func(reasons map[string]int) string {
		var parts []string
		for _, reason := range slices.Sorted(maps.Keys(reasons)) {
			parts = append(parts, fmt.Sprintf("%s: %d", reason, reasons[reason]))
		}
		return strings.Join(parts, ", ")
	}
	var warmed string
	if r.WarmedTokens > 0 {
		warmed = fmt.Sprintf("%d of them warmed before the run", r.WarmedTokens)
	}
	rows := []row{
		{"requests", fmt.Sprintf("%d a second, %.1f s in all", r.Rate, r.Seconds), r.Requests},
		{"delivered", "", r.Delivered},
		{"denied", detail(r.DeniedBy), r.Denied},
		{"dropped", detail(r.DroppedBy), r.Dropped},
		{"damaged", detail(r.DamagedBy), r.Damaged},
		{"unavoidable", detail(r.UnavoidableBy), r.Unavoidable},
		{"redirects", "", r.Redirects},
		{"tokens", warmed, r.Tokens},
	}
	if r.Rig != nil {
		rows = append(rows,
			row{"exchanges", fmt.Sprintf("%.2f for each token", r.Rig.ExchangesPerToken), r.Rig.Exchanges},
			row{"failed Checks", "Envoy's own count", r.Rig.FailedChecks})
	}
	return rows
}

// Verdict says in one line whether the run passed.
func (r *Report) Verdict() string {
	switch {
	case !r.Passed:
		return "FAILED: " + strings.Join(r.Failures, "; ")
	case r.Unavoidable > 0:
		return fmt.Sprintf("PASSED: nothing was lost but the %d that the fault made unavoidable", r.Unavoidable)
	}
	return "PASSED: nothing was dropped"
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%s\n\n", r.Name, r.About)
	for _, row := range r.rows() {
		text.WriteString(strings.TrimRight(fmt.Sprintf("%-14s%8d  %s", row.Name, row.Count, row.Detail), " ") + "\n")
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\n\tdelivered\tredirected\tp50 ms\tp90 ms\tp99 ms\tmax ms\t\n")
	line := func(name string, l Latency) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%.1f\t%.1f\t%.1f\t%.1f\t\n", name, l.Count, l.Redirected, l.P50, l.P90, l.P99, l.Max)
	}
	line("cold", r.Cold)
	line("warm", r.Warm)
	table.Flush()
	if len(r.Faults) > 0 {
		text.WriteString("\nfaults\n")
	}
	for _, fault := range r.Faults {
		fmt.Fprintf(&text, "%6.1f s  %s\n", fault.At, fault.What)
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", &text, r.Verdict())
	return err
}

// WriteJSON writes the report as one object on one line.
func (r *Report) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// WriteHTML writes a page that loads nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("").Parse(reportPage)
	if err != nil {
		return err
	}
	c := LatencyChart(r.Timeline)
	for i, fault := range r.Faults {
		c.Marks = append(c.Marks, chart.Mark{X: fault.At, Label: fmt.Sprintf("%d. %s", i+1, fault.What)})
	}
	return page.Execute(w, struct {
		*Report
		Rows         []row
		Wide, Narrow template.HTML
	}{r, r.rows(), template.HTML(c.SVG()), template.HTML(c.NarrowSVG())}) // the chart escapes its text
}
