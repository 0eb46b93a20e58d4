package loadtest

import "github.com/authzbridge/authzbridge/internal/lab/loadtest/chart"

// LatencyChart draws cold and warm latency at each step, and where requests failed.
func LatencyChart(steps []Step) chart.Chart {
	c := chart.Chart{Title: "Latency over time", XLabel: "seconds", YLabel: "ms"}
	line := func(name, color string, dashed bool, value func(Step) float64) {
		series := chart.Series{Name: name, Color: color, Dashed: dashed}
		for i, step := range steps {
			if y := value(step); y > 0 {
				series.Points = append(series.Points, chart.Point{X: step.At, Y: y, AfterGap: i > 0 && value(steps[i-1]) == 0})
			}
		}
		c.Series = append(c.Series, series)
	}
	line("cold p50", chart.Blue, false, func(s Step) float64 { return s.Cold.P50 })
	line("cold p99", chart.Blue, true, func(s Step) float64 { return s.Cold.P99 })
	line("warm p50", chart.Green, false, func(s Step) float64 { return s.Warm.P50 })
	line("warm p99", chart.Green, true, func(s Step) float64 { return s.Warm.P99 })

	failed, lost := chart.Ticks{Name: "failed", Color: chart.Red}, chart.Ticks{Name: "unavoidable", Color: chart.Amber}
	for _, step := range steps {
		if step.Failed > 0 {
			failed.X = append(failed.X, step.At)
		}
		if step.Unavoidable > 0 {
			lost.X = append(lost.X, step.At)
		}
	}
	c.Ticks = []chart.Ticks{lost, failed}
	return c
}
