package authz

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/authzbridge/authzbridge/authz/internal/envoy"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
)

// RegisterGRPC adds Envoy's ext_authz v3 service to a server. It returns tokens, so only the gateway
// may reach it.
func (a *Authorizer) RegisterGRPC(server grpc.ServiceRegistrar) {
	envoy.Register(server, a.serveCheck, a.telemetry.Abandoned[telemetry.GRPC].Inc)
}

func (a *Authorizer) serveCheck(ctx context.Context, c envoy.Check) envoy.Response {
	r := &Request{Method: c.Method, Host: c.Host, Target: c.Target, Header: c.Header, Peer: c.Peer, Outbound: c.Outbound}
	if !c.Received.IsZero() {
		a.watchClock(ctx, c.Received)
	}
	answer := a.Answer(ctx, r, Redirect(c.Received))
	var response envoy.Response
	if answer.Allowed {
		response = envoy.Allow(answer.Set, answer.Remove, answer.Header)
	} else {
		response = envoy.Deny(answer.Status, answer.Header, answer.Body, answer.pending)
	}
	if answer.facts != nil {
		response = response.WithMetadata(answer.facts)
	}
	return response
}

func (a *Authorizer) watchClock(ctx context.Context, received time.Time) {
	// A Check that waited here while the process was paused is old for another reason.
	gateway, behind := a.clocks.Observe(time.Since(received)-a.lag.Worst(), func() (host string) {
		if p, ok := peer.FromContext(ctx); ok {
			host, _, _ = net.SplitHostPort(p.Addr.String()) // empty for a socket
		}
		return host
	})
	if behind > 0 {
		a.telemetry.ClockBehind(gateway, behind)
	}
}
