package telemetry

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"
)

// Metrics take every label from configuration or from a fixed set, never from a request.
type Metrics struct {
	FromMemory, fromRedis, missed prometheus.Counter
	KeepWarmRefused, Stale        prometheus.Counter
	Abandoned                     [protocolCount]prometheus.Counter

	duration     [protocolCount]prometheus.Observer
	decisions    *prometheus.CounterVec
	firstSuccess func()

	exchanges        *prometheus.CounterVec
	exchangeDuration *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "authzbridge", Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string, buckets ...float64) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Namespace: "authzbridge", Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	gauge := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Namespace: "authzbridge", Name: name, Help: help}
	}

	lookups := counter("cache_lookups_total", "Token lookups, by the tier that answered.", "tier")
	m := &Metrics{
		decisions:       counter("decisions_total", "Answers given, by route, outcome and denial code.", "route", "outcome", "code"),
		FromMemory:      lookups.WithLabelValues("memory"),
		fromRedis:       lookups.WithLabelValues("redis"),
		missed:          lookups.WithLabelValues("miss"),
		KeepWarmRefused: counter("keep_warm_refused_total", "Hits on tokens that keepWarm had no room for.").WithLabelValues(),
		Stale:           counter("stale_tokens_total", "Times that a token was taken up past its entry's end, because its provider was unavailable.").WithLabelValues(),
		exchanges:       counter("exchanges_total", "Token exchanges, by provider and class of result.", "provider", "class"),
		exchangeDuration: histogram("exchange_duration_seconds", "Time of an exchange, its queue included.", "provider",
			.01, .025, .05, .1, .2, .35, .5, 1, 2, 4, 8),
	}

	duration := histogram("check_duration_seconds", "Time to answer, by protocol.", "protocol",
		.0001, .0005, .001, .005, .025, .05, .1, .125, .15, .2, .5, 1, 2.5, 5, 10)
	abandoned := counter("checks_abandoned_total", "Requests whose caller gave up before the answer.", "protocol")
	for p := range protocolCount {
		m.duration[p], m.Abandoned[p] = duration.WithLabelValues(p.String()), abandoned.WithLabelValues(p.String())
	}

	started := time.Now()
	first := with.NewGauge(gauge("first_success_seconds", "Time from start to the first request allowed with a token; 0 until then."))
	m.firstSuccess = sync.OnceFunc(func() { first.Set(time.Since(started).Seconds()) })
	return m
}

// ForgetRoutes drops the series of the routes that are gone, or teams could add series without end.
func (m *Metrics) ForgetRoutes(isGone func(route string) bool) {
	series := make(chan prometheus.Metric)
	go func() {
		defer close(series)
		m.decisions.Collect(series)
	}()
	var gone []prometheus.Labels
	for one := range series {
		var written dto.Metric
		_ = one.Write(&written) // a counter cannot fail
		labels := prometheus.Labels{}
		for _, pair := range written.GetLabel() {
			labels[pair.GetName()] = pair.GetValue()
		}
		if labels["route"] != "" && isGone(labels["route"]) {
			gone = append(gone, labels)
		}
	}
	for _, labels := range gone {
		m.decisions.Delete(labels)
	}
}

// CountLookup counts a token that was not in memory.
func (m *Metrics) CountLookup(foundInRedis bool) {
	if foundInRedis {
		m.fromRedis.Inc()
	} else {
		m.missed.Inc()
	}
}
