// Package telemetry writes the log line, the metrics and the span of each answer and each exchange.
// None holds a token, a path or a query.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/internal/base/header"
	"github.com/authzbridge/authzbridge/internal/base/host"
)

// Protocol is the way by which a request came.
type Protocol int

// The protocols.
const (
	HTTP Protocol = iota
	GRPC
	ForwardAuth
	SlowPath
	Endpoint
	protocolCount
)

func (p Protocol) String() string {
	return [...]string{"http", "grpc", "forward_auth", "slow_path", "endpoint"}[p]
}

// Recorder is safe for concurrent use.
type Recorder struct {
	*Metrics
	log    *slog.Logger
	audit  *slog.Logger // nil unless auditing is on
	tracer trace.Tracer // nil unless tracing is on
}

// New returns a recorder. The loggers, registry and tracing may each be nil. state is read at each scrape.
func New(log, audit *slog.Logger, registry prometheus.Registerer, tracing trace.TracerProvider, state func() State) *Recorder {
	if registry != nil {
		registry.MustRegister(gauges(state))
	}
	r := &Recorder{Metrics: newMetrics(registry), log: cmp.Or(log, slog.New(slog.DiscardHandler)), audit: audit}
	if tracing != nil {
		r.tracer = tracing.Tracer("github.com/authzbridge/authzbridge/authz")
	}
	return r
}

// ClockBehind warns of a gateway whose clock is behind.
func (r *Recorder) ClockBehind(gateway string, by time.Duration) {
	r.log.Warn("the gateway's clock is behind, so its Checks wait less and redirect more; synchronise the clocks",
		"gateway", gateway, "behind_ms", by.Milliseconds())
}

// Call is a request that is being answered.
type Call struct {
	protocol Protocol
	started  time.Time
	span     trace.Span // nil unless tracing is on
}

// Begin starts the record of a request. It continues the trace in ctx, or else the client's.
func (r *Recorder) Begin(ctx context.Context, protocol Protocol, requestHeader map[string]string) (context.Context, Call) {
	call := Call{protocol: protocol, started: time.Now()}
	if r.tracer == nil {
		return ctx, call
	}
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(requestHeader))
	}
	ctx, call.span = r.tracer.Start(ctx, "authzbridge."+protocol.String(), trace.WithSpanKind(trace.SpanKindServer))
	return ctx, call
}

// Result is how a request was answered.
type Result struct {
	// Request is asked for its id only if that is needed, as making one has a cost.
	Request             interface{ ID() string }
	Host, Method, Route string
	Caller

	Allowed, HadCredential bool
	// The rest describe a request that was not allowed.
	Status      int
	Code, Cause string
}

func (res *Result) outcome() (string, slog.Level) {
	switch {
	case res.Allowed:
		return "allow", slog.LevelDebug
	case res.Status < http.StatusMultipleChoices:
		return "reply", slog.LevelDebug
	case res.Status < http.StatusBadRequest:
		return "redirect", slog.LevelInfo
	case res.Status >= http.StatusInternalServerError || res.Status == http.StatusTooManyRequests:
		return "deny", slog.LevelWarn
	}
	return "deny", slog.LevelInfo
}

// End completes the record of a request.
func (r *Recorder) End(ctx context.Context, call Call, res Result) {
	outcome, level := res.outcome()
	elapsed := time.Since(call.started)
	r.duration[call.protocol].Observe(elapsed.Seconds())
	r.decisions.WithLabelValues(res.Route, outcome, res.Code).Inc()
	if res.Allowed && res.HadCredential {
		r.firstSuccess()
	}
	if ctx.Err() != nil {
		r.Abandoned[call.protocol].Inc()
	}

	if span := call.span; span != nil {
		span.SetAttributes(
			attribute.String("authzbridge.route", res.Route), attribute.String("authzbridge.outcome", outcome),
			attribute.String("authzbridge.code", res.Code), attribute.String("authzbridge.request_id", res.Request.ID()))
		if level == slog.LevelWarn {
			span.SetStatus(codes.Error, res.Code)
		}
		span.End()
	}
	if r.audit != nil {
		r.writeAudit(ctx, call.protocol, &res, elapsed)
	} else if r.log.Enabled(ctx, level) {
		r.log.LogAttrs(ctx, level, outcome, append(res.attrs(call.protocol), milliseconds(elapsed))...)
	}
}

func (res *Result) attrs(protocol Protocol) []slog.Attr {
	attrs := []slog.Attr{slog.String("request_id", res.Request.ID()), slog.String("protocol", protocol.String()), slog.String("route", res.Route)}
	if name, ok := host.Name(res.Host); ok {
		attrs = append(attrs, slog.String("host", name))
	}
	if method := res.method(); method != "" {
		attrs = append(attrs, slog.String("method", method))
	}
	if !res.Allowed {
		attrs = append(attrs, slog.Int("status", res.Status), slog.String("code", res.Code))
	}
	if res.Cause != "" {
		attrs = append(attrs, slog.String("cause", res.Cause))
	}
	return attrs
}

// method is empty if the request's is not fit to record.
func (res *Result) method() string {
	if header.IsToken(res.Method) && len(res.Method) <= 16 {
		return res.Method
	}
	return ""
}

func milliseconds(d time.Duration) slog.Attr {
	return slog.Float64("duration_ms", float64(d.Microseconds())/1000)
}
