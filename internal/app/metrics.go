package app

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/limit"
	"github.com/authzbridge/authzbridge/readiness"
)

// metrics are those of the process. Package authz adds those of requests to the same registry.
type metrics struct {
	registry                   *prometheus.Registry
	reloads                    *prometheus.CounterVec
	limitHits                  *prometheus.CounterVec
	configValid                prometheus.Gauge
	redisUp                    prometheus.Gauge
	logsDropped, auditsDropped prometheus.Counter
	// refusedSources has a series for each team in teams.
	refusedSources *prometheus.GaugeVec
	teams          map[string]int
}

func newMetrics(version string) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	m := &metrics{
		registry:       registry,
		reloads:        with.NewCounterVec(prometheus.CounterOpts(metric("config_reloads_total", "Reloads, by result.")), []string{"result"}),
		limitHits:      with.NewCounterVec(prometheus.CounterOpts(metric("limit_hits_total", "Requests and connections that a limit ended, by limit.")), []string{"limit"}),
		configValid:    with.NewGauge(metric("config_valid", "0 while the file is bad and an earlier configuration is in use.")),
		redisUp:        prometheus.NewGauge(metric("redis_up", "Whether Redis answered its last probe, and has room.")),
		logsDropped:    with.NewCounter(prometheus.CounterOpts(metric("log_lines_dropped_total", "Lines lost because the log was not being read."))),
		auditsDropped:  with.NewCounter(prometheus.CounterOpts(metric("audit_lines_dropped_total", "Audit lines lost because the log was not being read."))),
		refusedSources: with.NewGaugeVec(metric("team_sources_refused", "Files and BridgeRoutes whose newest version is not in use, by team."), []string{"team"}),
	}
	with.NewGaugeVec(metric("build_info", "The version that is running."), []string{"version"}).WithLabelValues(version).Set(1)
	m.configValid.Set(1)
	m.reloads.WithLabelValues("ok")
	m.reloads.WithLabelValues("failed")
	for _, name := range limit.Names() {
		m.limitHits.WithLabelValues(string(name))
	}
	return m
}

func metric(name, help string) prometheus.GaugeOpts {
	return prometheus.GaugeOpts{Namespace: "authzbridge", Name: name, Help: help}
}

func (m *metrics) watchGates(gates *readiness.Tracker) {
	with := promauto.With(m.registry)
	with.NewGaugeFunc(metric("ready", "Whether the replica admits traffic."), func() float64 { return oneIf(gates.Status().Ready) })
	for i, gate := range gates.Status().Gates {
		for _, state := range []readiness.State{readiness.Waiting, readiness.Stalled, readiness.Passed, readiness.Degraded} {
			opts := metric("gate_state", "1 for the state that each readiness gate is in.")
			opts.ConstLabels = prometheus.Labels{"gate": string(gate.Name), "state": string(state)}
			with.NewGaugeFunc(opts, func() float64 { return oneIf(gates.Status().Gates[i].State == state) })
		}
	}
}

func (m *metrics) watchCache(c *cache.Cache, hasRedis bool) {
	promauto.With(m.registry).NewGaugeFunc(metric("cache_bytes", "Size of the cache in memory."), func() float64 { return float64(c.Bytes()) })
	evictions := metric("sessions_evicted_total", "Sessions that memory had no room for.")
	if hasRedis {
		evictions = metric("redis_evictions_total", "Keys that Redis evicted while it held sessions.")
		m.registry.MustRegister(m.redisUp)
		promauto.With(m.registry).NewGaugeFunc(metric("redis_events", "0 while the replica polls Redis because it hears no events."), func() float64 { return oneIf(c.Events()) })
	}
	promauto.With(m.registry).NewCounterFunc(prometheus.CounterOpts(evictions), func() float64 { return float64(c.Evicted()) })
}

func (m *metrics) setRedis(err error) { m.redisUp.Set(oneIf(err == nil)) }

func (m *metrics) countReload(err error) {
	result := "ok"
	if err != nil {
		result = "failed"
	}
	m.reloads.WithLabelValues(result).Inc()
	m.configValid.Set(oneIf(err == nil))
}

func (m *metrics) setRefusedSources(byTeam map[string]int) {
	for team := range m.teams {
		if _, stays := byTeam[team]; !stays {
			m.refusedSources.DeleteLabelValues(team)
		}
	}
	for team, n := range byTeam {
		m.refusedSources.WithLabelValues(team).Set(float64(n))
	}
	m.teams = byTeam
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
