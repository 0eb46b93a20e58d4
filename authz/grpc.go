package authz

import (
	"context"

	"google.golang.org/grpc"

	"github.com/authzbridge/authzbridge/authz/internal/envoy"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
)

// RegisterGRPC adds Envoy's ext_authz v3 service to a server. It returns tokens, so only the gateway
// may reach it.
func (a *Authorizer) RegisterGRPC(server grpc.ServiceRegistrar) {
	envoy.Register(server, a.serveCheck, a.telemetry.Abandoned[telemetry.GRPC].Inc)
}

func (a *Authorizer) serveCheck(ctx context.Context, c envoy.Check) *envoy.Response {
	r := &Request{Method: c.Method, Host: c.Host, Target: c.Target, Header: c.Header}
	answer := a.Answer(ctx, r, Redirect(c.Received))
	if answer.Allowed {
		return envoy.Allow(answer.Set, answer.Remove, answer.Header)
	}
	return envoy.Deny(answer.Status, answer.Header, answer.Body, answer.pending)
}
