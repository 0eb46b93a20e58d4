package authz

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/authzbridge/authzbridge/cache"
)

// gateway calls Check through real gRPC, in memory, so that it can run on a fake clock.
type gateway struct {
	t *testing.T
	*Authorizer
	client authv3.AuthorizationClient
}

func withGateway(t *testing.T, check CheckConfig, test func(t *testing.T, g gateway)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, newGateway(t, newAuthorizer(t, Config{Check: check}, protected(t, "https://id.test"))))
	})
}

func newGateway(t *testing.T, a *Authorizer) gateway {
	listener, server := bufconn.Listen(1<<20), grpc.NewServer()
	a.RegisterGRPC(server)
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return gateway{t, a, authv3.NewAuthorizationClient(conn)}
}

// exchangeTakes starts the flight for the token "caller", which a Check then joins.
func (g gateway) exchangeTakes(d time.Duration) {
	g.cache.Load(g.t.Context(), g.live.Load().Routes.CacheKeys("caller")[0], func(context.Context, bool) cache.Entry {
		time.Sleep(d)
		return cache.Entry{Kind: cache.Token, Value: []byte("issued"), Expires: time.Now().Add(time.Minute)}
	})
}

func (g gateway) check(r *Request, stamp *timestamppb.Timestamp, deadline time.Duration) (*authv3.CheckResponse, time.Duration) {
	ctx, cancel := context.WithTimeout(g.t.Context(), deadline)
	defer cancel()
	started := time.Now()
	resp, err := g.client.Check(ctx, &authv3.CheckRequest{Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{
		Time: stamp,
		Http: &authv3.AttributeContext_HttpRequest{Method: r.Method, Host: r.Host, Path: r.Target, Headers: r.Header},
	}}})
	if err != nil {
		g.t.Errorf("Check failed: %v", err)
	}
	if denied := resp.GetDeniedResponse() != nil; denied != (resp.GetStatus().GetCode() != 0) || denied == (resp.GetOkResponse() != nil) {
		g.t.Errorf("Envoy would misread %v", resp)
	}
	return resp, time.Since(started)
}

func asCaller(method string, header ...string) *Request {
	return request(method, "api.test", "/", append(header, "authorization", "Bearer caller")...)
}

func statusOf(resp *authv3.CheckResponse) int {
	return int(resp.GetDeniedResponse().GetStatus().GetCode())
}

func TestACheckWaitsForExactlyWhatIsLeftOfItsBudget(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		config              CheckConfig
		age, deadline, want time.Duration
	}{
		"by default":               {CheckConfig{}, 0, 200 * ms, 120 * ms},
		"less its time in a queue": {CheckConfig{}, 50 * ms, 200 * ms, 70 * ms},
		"not at all if very late":  {CheckConfig{}, time.Hour, 200 * ms, 0},
		"ignoring a future stamp":  {CheckConfig{}, -time.Hour, 200 * ms, 120 * ms},
		"under a shorter deadline": {CheckConfig{}, 0, 100 * ms, 20 * ms},
		"under a longer deadline":  {CheckConfig{}, 0, time.Minute, 120 * ms},
		"with a raised budget":     {CheckConfig{Budget: 2 * time.Second}, 0, time.Minute, 1920 * ms},
		"with a raised wait":       {CheckConfig{Wait: new(150 * ms)}, 0, 200 * ms, 150 * ms},
		"with no wait":             {CheckConfig{Wait: new(0 * ms)}, 0, 200 * ms, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withGateway(t, c.config, func(t *testing.T, g gateway) {
				g.exchangeTakes(5 * time.Second)
				resp, took := g.check(asCaller("GET"), timestamppb.New(time.Now().Add(-c.age)), c.deadline)
				if statusOf(resp) != http.StatusFound || took != c.want {
					t.Errorf("want a 302 after %s, got %d after %s", c.want, statusOf(resp), took)
				}
			})
		})
	}
}

func TestChecksPastMaxWaitingAreRedirectedAtOnce(t *testing.T) {
	withGateway(t, CheckConfig{MaxWaiting: 3}, func(t *testing.T, g gateway) {
		g.exchangeTakes(100 * time.Millisecond)
		times := make([]time.Duration, 5)
		var all sync.WaitGroup
		for i := range times {
			all.Go(func() {
				var resp *authv3.CheckResponse
				if resp, times[i] = g.check(asCaller("GET"), nil, time.Second); (times[i] == 0) != (statusOf(resp) == http.StatusFound) {
					t.Errorf("got %v after %s", resp, times[i])
				}
			})
		}
		all.Wait()
		if slices.Sort(times); times[1] != 0 || times[2] != 100*time.Millisecond || g.waiting.Load() != 0 {
			t.Errorf("want three to wait, got %v, with %d still counted", times, g.waiting.Load())
		}
	})
}

func TestOnlyWhatSurvivesARedirectGetsOne(t *testing.T) {
	withGateway(t, CheckConfig{}, func(t *testing.T, g gateway) {
		g.exchangeTakes(7 * time.Second)
		for want, requests := range map[int][]*Request{
			302: {asCaller("GET"), asCaller("HEAD"), asCaller("GET", "content-length", "0")},
			307: {asCaller("GET", "content-length", "1"), asCaller("DELETE"), asCaller("POST", "content-length", "0"), asCaller("PUT", "content-length", "67108864")},
			503: {
				asCaller("POST"), asCaller("PUT"), asCaller("PATCH"), asCaller("GET", "upgrade", "websocket"), asCaller("CONNECT"),
				asCaller("PUT", "content-length", "67108865"), asCaller("PUT", "content-length", "-1"),
				asCaller("POST", "content-length", "5", "content-type", "application/grpc+proto"),
			},
		} {
			for _, r := range requests {
				resp, _ := g.check(r, nil, time.Second)
				if statusOf(resp) != want || strings.Contains(resp.String(), "grpc-retry-pushback-ms") != r.isGRPC() {
					t.Errorf("%+v: want %d, got %v", r, want, resp)
				}
			}
		}
	})
}

func TestAnEmptyCheckIsDeniedAndNotAnError(t *testing.T) {
	withGateway(t, CheckConfig{}, func(t *testing.T, g gateway) {
		resp, err := g.client.Check(t.Context(), &authv3.CheckRequest{})
		if err != nil || resp.GetStatus().GetCode() == 0 || statusOf(resp) != http.StatusBadRequest {
			t.Errorf("got %v (%v)", resp, err)
		}
	})
}
