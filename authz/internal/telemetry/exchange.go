package telemetry

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/authzbridge/authzbridge/exchange"
)

// Exchange describes one call to a provider.
type Exchange struct {
	Provider, Route, RequestID string
	Refresh                    bool
	// Step is its place in a chain, from 1, or zero if there is no chain.
	Step int
	// Queued is when it began to wait for its turn.
	Queued time.Time
}

// ExchangeRefused counts an exchange that never got its turn. The requests' own lines say why.
func (r *Recorder) ExchangeRefused(provider string, err error) {
	r.exchanges.WithLabelValues(provider, string(exchange.AsError(err).Class)).Inc()
}

// BeginExchange starts the record of an exchange. The function that it returns completes it.
func (r *Recorder) BeginExchange(ctx context.Context, e Exchange) (context.Context, func(error)) {
	span := trace.SpanFromContext(context.Background()) // one that does nothing
	if r.tracer != nil {
		ctx, span = r.tracer.Start(ctx, "authzbridge.exchange", trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(e.Queued))
	}

	return ctx, func(err error) {
		elapsed, class, level := time.Since(e.Queued), "ok", slog.LevelInfo
		attrs := []slog.Attr{
			slog.String("request_id", e.RequestID), slog.String("route", e.Route),
			slog.String("provider", e.Provider), slog.Bool("refresh", e.Refresh),
		}
		if e.Step > 0 {
			attrs = append(attrs, slog.Int("step", e.Step))
		}
		if err != nil {
			class = string(exchange.AsError(err).Class)
			if class != string(exchange.Rejected) {
				level = slog.LevelWarn
			}
			attrs = append(attrs, slog.String("cause", err.Error()))
			span.SetStatus(codes.Error, class)
		}
		r.exchanges.WithLabelValues(e.Provider, class).Inc()
		r.exchangeDuration.WithLabelValues(e.Provider).Observe(elapsed.Seconds())
		span.SetAttributes(attribute.String("authzbridge.provider", e.Provider), attribute.String("authzbridge.class", class))
		span.End()
		r.log.LogAttrs(ctx, level, "exchange", append(attrs, slog.String("class", class), milliseconds(elapsed))...)
	}
}
