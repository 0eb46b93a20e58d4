package authz

import (
	"context"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
)

type overloadedKey struct{}

// Overloaded marks a request that its server has no room for. With this context, every adapter
// answers at once with 503 bridge_overloaded, in the form that its protocol needs.
func Overloaded(ctx context.Context) context.Context {
	return context.WithValue(ctx, overloadedKey{}, true)
}

func isOverloaded(ctx context.Context) bool { return ctx.Value(overloadedKey{}) != nil }

func bridgeOverloaded() Reply {
	return unavailable("bridge_overloaded", "The bridge is serving all the requests that it has memory for. Try again.")
}

// CountDroppedCheck counts as abandoned a gRPC Check that its server dropped for being too late.
func (a *Authorizer) CountDroppedCheck() { a.telemetry.Abandoned[telemetry.GRPC].Inc() }
