package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/authzbridge/authzbridge/internal/limit"
)

const (
	// streamWorkers keep their grown stacks from one Check to the next. They take turns, so with more
	// of them each stack would have left the CPU's cache by its next turn.
	streamWorkers = 32
	// maxScrapes bounds the requests for /metrics that are served at once.
	maxScrapes = 16
	// idleTimeout is longer than a gateway's, so that the gateway closes first and no request races that.
	idleTimeout = 65 * time.Minute
)

// servers are the running listeners.
type servers struct {
	grpc     *limit.GRPCServer
	limits   limits
	health   *healthServer
	traffic  []*http.Server
	admin    *http.Server
	bound    []*listener
	draining atomic.Bool
	// failed receives the error of a server that stops by itself.
	failed chan error
}

// listen binds every address before it serves any, so that a clash leaves nothing half started.
func (a *app) listen(health *healthServer) (*servers, error) {
	s := &servers{health: health, limits: newLimits(a.countLimit), failed: make(chan error, 4)}
	for _, l := range a.startup.Listen.All() {
		bound, err := bind(l)
		if err != nil {
			for _, earlier := range s.bound {
				earlier.Close()
			}
			return nil, fmt.Errorf("%s: %w", l.Key, err)
		}
		s.bound = append(s.bound, bound)
		a.log.Info("listening", "listener", l.Key, "address", bound.Addr().String(), "tls", l.TLS != nil)
	}

	for _, l := range s.bound {
		serve := a.server(s, l)
		go func() {
			if err := serve(); err != nil && !errors.Is(err, http.ErrServerClosed) {
				s.failed <- fmt.Errorf("%s: %w", l.spec.Key, err)
			}
		}()
	}
	return s, nil
}

// server adds the server of l to s, and returns the function that runs it.
func (a *app) server(s *servers, l *listener) func() error {
	var server *http.Server
	var accept net.Listener
	switch listen := a.startup.Listen; l.spec.Key {
	case listen.GRPC.Key:
		s.grpc = newGRPCServer(l.tls, s.limits)
		s.health.register(s.grpc)
		a.authorizer.RegisterGRPC(s.grpc)
		return func() error { return s.grpc.Serve(l.Listener) }
	case listen.Admin.Key:
		server, accept = a.newHTTPServer(a.adminHandler(), nil), s.limits.adminConns.ListenWithSpares(l.Listener)
		s.admin = server
	case listen.Public.Key:
		server, accept = a.newHTTPServer(s.closingOnDrain(a.authorizer.PublicHandler()), s.limits.publicRequests), s.limits.publicConns.Listen(l.Listener)
		s.traffic = append(s.traffic, server)
	default:
		server, accept = a.newHTTPServer(s.closingOnDrain(a.authorizer.HoldHandler()), s.limits.checks), s.limits.holdConns.Listen(l.Listener)
		s.traffic = append(s.traffic, server)
	}
	if l.tls != nil {
		accept = tls.NewListener(accept, l.tls.server())
	}
	return func() error { return server.Serve(accept) }
}

func newGRPCServer(secure *serverTLS, limits limits) *limit.GRPCServer {
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure.server())
	}
	return limit.NewGRPCServer(limits.grpcConns, limits.checks, transport,
		grpc.NumStreamWorkers(streamWorkers),
		// By default a gateway that pings is cut off, along with its Checks.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Millisecond, PermitWithoutStream: true}))
}

func (a *app) newHTTPServer(handler http.Handler, budget *limit.Budget) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // Cilium mirrors the client's protocol
	server := limit.HTTPServer(handler, budget)
	server.Protocols, server.DisableGeneralOptionsHandler, server.IdleTimeout = &protocols, true, idleTimeout
	server.ErrorLog = slog.NewLogLogger(a.log.Handler(), slog.LevelDebug)
	return server
}

func (a *app) adminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", a.gates)
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return mux
}

// closingOnDrain retires each connection after its next response once the replica is draining, so
// that few are left for shutdown to close under a request. SetKeepAlivesEnabled would close the
// idle ones at once, while the gateway is still sending on them.
func (s *servers) closingOnDrain(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.draining.Load() && r.ProtoMajor == 1 {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// shutdown waits for the requests under way, and cuts them off when ctx ends. Probes are answered
// until then.
func (s *servers) shutdown(ctx context.Context) error {
	defer s.admin.Close()
	var group errgroup.Group
	for _, server := range s.traffic {
		group.Go(func() error {
			defer server.Close()
			return server.Shutdown(ctx)
		})
	}
	s.health.endWatches()
	stop := context.AfterFunc(ctx, s.grpc.Stop)
	defer stop()
	s.grpc.GracefulStop()
	return errors.Join(group.Wait(), ctx.Err())
}
