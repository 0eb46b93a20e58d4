package limit

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

// serveHealthOverTLS starts a server that has no room for any Check.
func serveHealthOverTLS(t *testing.T) (healthv1.HealthClient, *Pool) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	pool := NewPool(1, 1<<20, func(Name) {})
	server := NewGRPCServer(pool, NewBudget(0), credentials.NewServerTLSFromCert(&certified.TLS.Certificates[0]))
	healthv1.RegisterHealthServer(server, health.NewServer())
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go server.Serve(l) //nolint:errcheck // it ends with the test
	t.Cleanup(server.Stop)
	trust := credentials.NewTLS(certified.Client().Transport.(*http.Transport).TLSClientConfig)
	client, err := grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(trust))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return healthv1.NewHealthClient(client), pool
}

func TestHealthIsAnsweredWhenChecksHaveNoRoom(t *testing.T) {
	client, _ := serveHealthOverTLS(t)
	for i := range 300 {
		watch, err := client.Watch(t.Context(), &healthv1.HealthCheckRequest{})
		if err == nil {
			_, err = watch.Recv()
		}
		if err != nil {
			t.Fatalf("watch %d: %v", i, err)
		}
	}
	if _, err := client.Check(t.Context(), &healthv1.HealthCheckRequest{}); err != nil {
		t.Error(err)
	}
}

func TestAGRPCConnectionGivesUpOnAPeerThatAcknowledgesNothing(t *testing.T) {
	client, pool := serveHealthOverTLS(t)
	_, _ = client.Check(t.Context(), &healthv1.HealthCheckRequest{}) // only to connect
	pool.mu.Lock()
	defer pool.mu.Unlock()
	raw, err := pool.conns[0].Conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	var milliseconds int
	_ = raw.Control(func(fd uintptr) {
		milliseconds, err = unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)
	})
	if milliseconds != 20_000 {
		t.Errorf("TCP_USER_TIMEOUT is %d ms (error: %v)", milliseconds, err)
	}
}
