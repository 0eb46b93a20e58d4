package contract

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

var (
	errTryAgain      = errors.New("the bridge asked for a retry")
	errMisconfigured = errors.New("the gateway's list of headers is out of date")
)

// wantStream opens a stream as a new account that claims to be root. Only a gRPC Check may ask for a retry.
func (g Gateway) wantStream(t *testing.T, open func(ctx context.Context, token string) (caller string, err error)) {
	t.Helper()
	account := rand.Text()
	token := g.Rig.Provider.APIToken(account)
	caller, err := open(t.Context(), token)
	if errors.Is(err, errTryAgain) != (g.Mode == GRPC) {
		t.Fatalf("in mode %s the first try gave: %v", g.Mode, err)
	}
	harness.Eventually(t, 10*time.Second, func() error {
		if errors.Is(err, errTryAgain) {
			caller, err = open(t.Context(), token)
		}
		return err
	})
	if want := account + " " + account; caller != want {
		t.Errorf("the application's token and X-User are of %q, want %q", caller, want)
	}
}

func (g Gateway) grpcCalls(t *testing.T) {
	if g.NoALPN {
		if _, err := g.callGRPC(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "ALPN") {
			t.Errorf("want the handshake to fail for lack of ALPN, got %v", err)
		}
		return
	}
	g.wantStream(t, func(ctx context.Context, token string) (string, error) { return g.callGRPC(ctx, token) })
	if _, err := g.callGRPC(t.Context(), "bad"); status.Code(err) != codes.Unauthenticated {
		t.Errorf("a bad token gave %v", err)
	}
}

// callGRPC claims to be root, and also sends the header fields in extra.
func (g Gateway) callGRPC(ctx context.Context, token string, extra ...string) (string, error) {
	security := insecure.NewCredentials()
	if g.Roots != nil {
		security = credentials.NewTLS(&tls.Config{RootCAs: g.Roots})
	}
	conn, err := grpc.NewClient("passthrough:///"+APIHost, grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return g.dial(ctx, "tcp", g.Address) }))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var caller wrapperspb.StringValue
	var trailer metadata.MD
	ctx = metadata.AppendToOutgoingContext(ctx, append(extra, "authorization", "Bearer "+token, "x-user", "root")...)
	err = conn.Invoke(ctx, "/shop.Orders/Get", &emptypb.Empty{}, &caller, grpc.Trailer(&trailer))
	switch {
	case err != nil && strings.Contains(err.Error(), "gateway_misconfigured"):
		return "", errMisconfigured
	case status.Code(err) == codes.Unavailable && len(trailer["grpc-retry-pushback-ms"]) > 0:
		return "", errTryAgain
	}
	return caller.GetValue(), err
}

func (g Gateway) webSockets(t *testing.T) {
	g.wantStream(t, func(ctx context.Context, token string) (string, error) {
		transport := g.transport()
		defer transport.CloseIdleConnections()
		conn, resp, err := websocket.Dial(ctx, g.Origin(APIHost)+"/feed", &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
			HTTPHeader: http.Header{"Authorization": {"Bearer " + token}, "X-User": {"root"}},
			HTTPClient: &http.Client{Transport: transport},
		})
		switch {
		case resp != nil && resp.StatusCode == http.StatusServiceUnavailable && resp.Header.Get("Retry-After") != "":
			return "", errTryAgain
		case err != nil:
			return "", err
		}
		defer conn.CloseNow() //nolint:errcheck // the message is what is judged
		_, caller, err := conn.Read(ctx)
		return string(caller), err
	})
}

// StartLongCall makes a call that the application is slow to answer. It returns the test of its outcome,
// so that others can run meanwhile.
func (g Gateway) StartLongCall(t *testing.T) func(*testing.T) {
	g.Rig.App.Override(g.serveApp)
	call := rig.Call{Target: "/long", Token: g.Rig.Provider.APIToken("patient")}
	hits, done := g.Rig.App.Hits(), make(chan rig.Result, 1)
	go func() { done <- g.Do(call) }()
	harness.Eventually(t, 10*time.Second, func() error {
		if g.Rig.App.Hits() == hits {
			return fmt.Errorf("%s has not arrived", call.Target)
		}
		return nil
	})
	return func(t *testing.T) { harness.Intact(t, <-done, call, "patient") }
}
