package bench

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const (
	tokenBytes = 800
	inFlight   = 32
	// routesPerHost spreads many routes over both hosts and prefixes.
	routesPerHost = 10
)

// server takes Checks straight from the benchmark, with no Envoy between.
type server struct {
	*rig.Process
	client authv3.AuthorizationClient
	routes int
	// credential, if set, is the one header that stands in place of a numbered token.
	credential http.Header
}

func connect(r *rig.Rig, p *rig.Process, address string, routes int) (*server, error) {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithStaticStreamWindowSize(16<<20), grpc.WithStaticConnWindowSize(16<<20)) // Envoy's are fixed too
	if err != nil {
		return nil, err
	}
	r.OnClose(func() { conn.Close() })
	return &server{Process: p, client: authv3.NewAuthorizationClient(conn), routes: routes}, nil
}

// bridge starts a replica whose provider swaps any token at once. settings are added to its file.
func (b *bench) bridge(routes int, settings string, env ...string) (*rig.Rig, *server, error) {
	var config strings.Builder
	config.WriteString(settings + "\nproviders:\n  idp: {tokenEndpoint: \"$TOKEN_ENDPOINT\", clientId: app}\nroutes:\n")
	for n := range routes {
		host, prefix := routeOf(n)
		fmt.Fprintf(&config, "  - {name: r%d, hosts: [%s], pathPrefix: %s, exchange: {provider: idp, audience: [r%[1]d]}}\n", n, host, prefix)
	}
	issue := func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":900}`, strings.ToUpper(r.PostForm.Get("subject_token")))
		return true
	}
	r, err := b.rig(rig.Options{Config: config.String(), Env: env, Provider: idp.Options{Intercept: issue}})
	if err != nil {
		return nil, nil, err
	}
	s, err := connect(r, r.Bridges()[0].Process, r.Bridges()[0].GRPC, routes)
	if err != nil {
		r.Close()
	}
	return r, s, err
}

func routeOf(n int) (host, prefix string) {
	return "api" + strconv.Itoa(n/routesPerHost) + ".example.com", "/service" + strconv.Itoa(n%routesPerHost)
}

// send has count Checks allowed, the ith with token number token(i).
func (s *server) send(ctx context.Context, count int, token func(i int) int) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range inFlight {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := s.allow(ctx, token(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// allow asks again while an exchange is pending, as a redirected client would.
func (s *server) allow(ctx context.Context, token int) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // Envoy sends a deadline too
	defer cancel()
	for {
		reply, err := s.client.Check(ctx, s.request(token))
		if err != nil || reply.GetStatus().GetCode() == 0 {
			return err
		}
		if denied := reply.GetDeniedResponse(); denied.GetStatus().GetCode() != http.StatusFound {
			return fmt.Errorf("a Check was denied: %s", denied.GetBody())
		}
	}
}

// request has the fields that Envoy fills in, and a dozen headers.
func (s *server) request(token int) *authv3.CheckRequest {
	host, prefix := routeOf(token % s.routes)
	path, number := prefix+"/orders/12345?expand=items", strconv.Itoa(token)
	name, credential := "authorization", "Bearer "+strings.Repeat("t", tokenBytes-len(number))+number
	for given, values := range s.credential {
		name, credential = strings.ToLower(given), values[0]
	}
	peer := func(port uint32) *authv3.AttributeContext_Peer {
		return &authv3.AttributeContext_Peer{Address: &corev3.Address{Address: &corev3.Address_SocketAddress{
			SocketAddress: &corev3.SocketAddress{Address: "127.0.0.1", PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: port}},
		}}}
	}
	return &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
		Source: peer(51234), Destination: peer(10000),
		MetadataContext: &corev3.Metadata{}, RouteMetadataContext: &corev3.Metadata{},
		Request: &authv3.AttributeContext_Request{Time: timestamppb.Now(), Http: &authv3.AttributeContext_HttpRequest{
			Id: "8251734907215533012", Method: http.MethodGet, Path: path, Host: host, Scheme: "https", Protocol: "HTTP/1.1",
			Headers: map[string]string{
				":authority": host, ":method": http.MethodGet, ":path": path, ":scheme": "https",
				name: credential, "accept": "application/json", "accept-encoding": "gzip", "user-agent": "Go-http-client/1.1",
				"x-forwarded-for": "192.0.2.10", "x-forwarded-proto": "https", "x-envoy-external-address": "192.0.2.10",
				"x-request-id": "7b1c2f0e-5d0a-4c57-9d0b-3a4f6c8e1d22",
			},
		}},
	}}
}
