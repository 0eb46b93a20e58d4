package telemetry

import (
	"context"
	"log/slog"
	"time"
)

// Caller is who a request is from. Its fields are empty where that is not known.
type Caller struct{ Issuer, Subject, Actor string }

// Fact is one thing that is recorded of a decision.
type Fact = struct{ Name, Value string }

// Facts returns who reached what, under the names that the audit line has.
func (res *Result) Facts() []Fact {
	outcome, _ := res.outcome()
	return []Fact{
		{"outcome", outcome}, {"issuer", res.Issuer}, {"subject", res.Subject}, {"actor", res.Actor},
		{"route", res.Route}, {"method", res.method()}, {"code", res.Code},
	}
}

// writeAudit writes the decision's one line, which is its usual line and who the caller is.
func (r *Recorder) writeAudit(ctx context.Context, protocol Protocol, res *Result, elapsed time.Duration) {
	outcome, level := res.outcome()
	attrs := append([]slog.Attr{
		slog.String("outcome", outcome), slog.String("issuer", res.Issuer), slog.String("subject", res.Subject), slog.String("actor", res.Actor),
	}, res.attrs(protocol)...)
	r.audit.LogAttrs(ctx, max(level, slog.LevelInfo), "audit", append(attrs, milliseconds(elapsed))...)
}
