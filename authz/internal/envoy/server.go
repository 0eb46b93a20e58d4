// Package envoy is the wire format of Envoy's ext_authz v3 gRPC service.
package envoy

import (
	"cmp"
	"context"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Check is what Envoy says about a client's request. Its strings share the memory of the whole
// message, so whatever outlives the request must clone them.
type Check struct {
	Method, Host, Target string
	Header               map[string]string
	// Peer is the address of whoever is connected to Envoy.
	Peer string
	// Received is when Envoy began the request, by Envoy's clock. It is zero if Envoy does not say.
	Received time.Time
	// Outbound says that Envoy's route has the context extension "authzbridge: outbound".
	Outbound bool
}

const directionKey, outbound = "authzbridge", "outbound"

// Handler answers a Check, with [Allow] or [Deny]. It cannot return an error, which Envoy would turn
// into an empty 403.
type Handler func(context.Context, Check) Response

// Register adds the service to a server. abandoned is called for each Check that Envoy gave up on
// before it could be read.
func Register(registrar grpc.ServiceRegistrar, answer Handler, abandoned func()) {
	s, stock := server{answer: answer, abandoned: abandoned}, &authv3.Authorization_ServiceDesc
	registrar.RegisterService(&grpc.ServiceDesc{
		ServiceName: stock.ServiceName, HandlerType: stock.HandlerType, Metadata: stock.Metadata,
		Methods: []grpc.MethodDesc{{MethodName: "Check", Handler: s.handle}},
	}, s)
}

type server struct {
	authv3.UnimplementedAuthorizationServer
	answer    Handler
	abandoned func()
}

// handle replaces the generated handler, so as to decode less and to count abandoned Checks.
//
//nolint:revive // gRPC sets the order of the arguments
func (s server) handle(_ any, ctx context.Context, decode func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
	receive := func(message any) error {
		err := decode(message)
		if err != nil && ctx.Err() != nil {
			s.abandoned()
		}
		return err
	}
	if interceptor != nil { // it expects the whole CheckRequest
		return authv3.Authorization_ServiceDesc.Methods[0].Handler(s, ctx, receive, interceptor)
	}

	var undecoded emptypb.Empty // it has no fields, and so keeps them all as they came
	if err := receive(&undecoded); err != nil {
		return nil, err
	}
	check, err := readCheck(undecoded.ProtoReflect().GetUnknown())
	if err != nil {
		return nil, err
	}
	encoded := new(emptypb.Empty)
	encoded.ProtoReflect().SetUnknown([]byte(s.answer(ctx, check)))
	return encoded, nil
}

// Check serves a server that has an interceptor.
func (s server) Check(ctx context.Context, req *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	response := new(authv3.CheckResponse)
	return response, proto.Unmarshal(s.answer(ctx, checkOf(req)), response)
}

// checkOf is readCheck for a request that gRPC has decoded.
func checkOf(req *authv3.CheckRequest) Check {
	attributes := req.GetAttributes()
	h, stamp := attributes.GetRequest().GetHttp(), attributes.GetRequest().GetTime()
	c := Check{
		Method: h.GetMethod(), Host: h.GetHost(), Target: h.GetPath(), Header: h.GetHeaders(),
		Peer:     attributes.GetSource().GetAddress().GetSocketAddress().GetAddress(),
		Received: receivedAt(stamp.GetSeconds(), stamp.GetNanos()),
		Outbound: attributes.GetContextExtensions()[directionKey] == outbound,
	}
	c.addRawHeaders(h.GetHeaderMap())
	return c
}

func receivedAt(seconds int64, nanos int32) time.Time {
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, int64(nanos))
}

// addRawHeaders reads header_map, which Envoy fills in place of headers if it has encode_raw_headers.
func (c *Check) addRawHeaders(raw *corev3.HeaderMap) {
	if len(c.Header) > 0 {
		return
	}
	c.Header = make(map[string]string, len(raw.GetHeaders()))
	for _, field := range raw.GetHeaders() {
		header.Add(c.Header, field.GetKey(), cmp.Or(string(field.GetRawValue()), field.GetValue()))
	}
}
