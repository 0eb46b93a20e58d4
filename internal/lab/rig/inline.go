package rig

import (
	"context"
	"net"
	"strings"
	"sync"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// inline is the obvious design: exchange inside Check, and remember the result. As the control, it
// shows that the rig can fail.
type inline struct {
	authv3.UnimplementedAuthorizationServer
	target *exchange.Target
	tokens sync.Map
}

func (r *Rig) startInline() error {
	client, err := exchange.New("inline", exchange.Options{TokenEndpoint: r.Provider.TokenEndpoint(), ClientID: idp.ClientID})
	if err != nil {
		return err
	}
	target, err := client.Target(exchange.Params{Scopes: []string{"read"}})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	authv3.RegisterAuthorizationServer(server, &inline{target: target})
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	r.OnClose(server.Stop)
	return r.Envoy.setEndpoints(map[string][]string{grpcCluster: {listener.Addr().String()}})
}

func (s *inline) Check(ctx context.Context, req *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	subject := strings.TrimPrefix(req.GetAttributes().GetRequest().GetHttp().GetHeaders()["authorization"], "Bearer ")
	token, ok := s.tokens.Load(subject)
	if !ok {
		issued, err := s.target.Exchange(ctx, subject, false)
		if err != nil {
			return nil, err
		}
		token = issued.AccessToken
		s.tokens.Store(subject, token)
	}
	return &authv3.CheckResponse{HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
		Headers: []*corev3.HeaderValueOption{{Header: &corev3.HeaderValue{Key: "authorization", Value: "Bearer " + token.(string)}}},
	}}}, nil
}
