package weather

import (
	"context"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestChecksThatEnvoyGaveUpOnCostNoWork(t *testing.T) {
	const late = 10
	r := harness.Start(t, rig.Options{})
	b := r.Bridges()[0]
	harness.Deliver(t, r, "first", rig.Call{})

	b.Signal(syscall.SIGSTOP)
	time.Sleep(100 * time.Millisecond) // for every thread to stop
	harness.Each(late, late, func(i int) {
		if result := r.Do(rig.Call{Token: r.Provider.APIToken(fmt.Sprint("late-", i))}); result.Status != http.StatusForbidden {
			t.Errorf("want Envoy's 403, got %s", result)
		}
	})
	time.Sleep(100 * time.Millisecond) // for Envoy's resets to be sent
	b.Signal(syscall.SIGCONT)

	harness.Deliver(t, r, "last", rig.Call{})
	if n := r.Provider.Stats().Requests; n != 2 {
		t.Errorf("the provider was called %d times, want only for the first and the last", n)
	}
	for _, metric := range []string{"authzbridge_checks_abandoned_total", "authzbridge_limit_hits_total"} {
		if n, err := b.Metric(metric); n != late {
			t.Errorf("%s is %v, want %d (error: %v)", metric, n, late, err)
		}
	}
}

func TestABurstFromAGatewayWhoseClockIsOffIsServedInFull(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	harness.Deliver(t, r, "warm", rig.Call{})
	conn, err := grpc.NewClient(r.Bridges()[0].GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	request := &authv3.AttributeContext_HttpRequest{
		Method: http.MethodGet, Host: "localhost", Path: "/", Headers: map[string]string{"authorization": "Bearer " + r.Provider.APIToken("warm")},
	}
	for _, off := range []time.Duration{-time.Hour, time.Hour} {
		harness.Each(1000, 1000, func(int) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			reply, err := authv3.NewAuthorizationClient(conn).Check(ctx, &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
				Request: &authv3.AttributeContext_Request{Time: timestamppb.New(time.Now().Add(off)), Http: request},
			}})
			if reply.GetOkResponse() == nil {
				t.Errorf("off by %s: got %v (error: %v)", off, reply, err)
			}
		})
	}
}
