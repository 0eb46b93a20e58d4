package app

import (
	"context"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

// healthServer is gRPC's health service, following the gates.
type healthServer struct {
	*health.Server
	stopping context.Context
	// endWatches ends the Watch streams, which a graceful stop would otherwise wait on for ever.
	endWatches context.CancelFunc
}

func newHealth() *healthServer {
	h := &healthServer{Server: health.NewServer()}
	h.stopping, h.endWatches = context.WithCancel(context.Background())
	h.set(false)
	return h
}

func (h *healthServer) register(server grpc.ServiceRegistrar) {
	healthv1.RegisterHealthServer(server, h)
}

func (h *healthServer) set(ready bool) {
	status := healthv1.HealthCheckResponse_NOT_SERVING
	if ready {
		status = healthv1.HealthCheckResponse_SERVING
	}
	h.SetServingStatus("", status)
	h.SetServingStatus(authv3.Authorization_ServiceDesc.ServiceName, status)
}

func (h *healthServer) Watch(req *healthv1.HealthCheckRequest, stream healthv1.Health_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(h.stopping, cancel)()
	return h.Server.Watch(req, watchStream{stream, ctx})
}

type watchStream struct {
	healthv1.Health_WatchServer
	ctx context.Context
}

func (w watchStream) Context() context.Context { return w.ctx }
