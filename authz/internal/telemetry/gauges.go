package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// State is how the bridge stands at one moment.
type State struct {
	// Wait is the longest that a Check waits just now, within Budget, and Waiting counts those that do.
	Budget, Wait time.Duration
	Waiting      int
	ClockBehind  time.Duration
	Providers    []ProviderState
}

// ProviderState is how one provider stands.
type ProviderState struct {
	Name         string
	Held, Queued int
	Down         bool
}

// gauges reads the state afresh at each scrape, so a provider that a reload has removed leaves no series.
func gauges(state func() State) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		gauge := func(name, help string, value float64, labels prometheus.Labels) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("authzbridge_"+name, help, nil, labels), prometheus.GaugeValue, value)
		}
		s := state()
		gauge("check_budget_seconds", "The time that the gateway allows a gRPC Check.", s.Budget.Seconds(), nil)
		gauge("check_wait_seconds", "The longest that a gRPC Check waits, which is less than check.wait while timers fire late.", s.Wait.Seconds(), nil)
		gauge("checks_waiting", "gRPC Checks that are waiting for a provider.", float64(s.Waiting), nil)
		gauge("gateway_clock_behind_seconds", "How far a gateway's clock was found to be behind in the last minute.", s.ClockBehind.Seconds(), nil)
		for _, p := range s.Providers {
			provider, down := prometheus.Labels{"provider": p.Name}, 0.0
			if p.Down {
				down = 1
			}
			gauge("requests_held", "Requests that wait for the provider in hold mode or on the slow path.", float64(p.Held), provider)
			gauge("provider_queue_depth", "Requests to the provider that wait for their turn.", float64(p.Queued), provider)
			gauge("provider_down", "1 while the provider gets only one request at a time, as a probe.", down, provider)
		}
	})
}
