package limit

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/authzbridge/authzbridge/authz"
)

const (
	// maxPlainMessage bounds a message that gRPC itself reads: a compressed one, or one of a stream.
	maxPlainMessage = 128 << 10
	// otherCallBytes is the budget of the calls that are not Checks.
	otherCallBytes = 8 << 20
	// connWindow is fixed, which spares gRPC its bandwidth probes. It holds no memory.
	connWindow = 4 << 20
)

var errNoRoom = errors.New("too many requests are being served")

// GRPCServer is a gRPC server whose connections, messages and backlog are bounded. A Check that the
// budget has no room for is left unread, and marked as [authz.Overloaded].
type GRPCServer struct {
	*grpc.Server
	pool *Pool
	// checks and others are apart, so that health calls and Checks cannot crowd each other out.
	checks, others *Budget
}

// NewGRPCServer returns a server with no services.
func NewGRPCServer(pool *Pool, budget *Budget, transport credentials.TransportCredentials, more ...grpc.ServerOption) *GRPCServer {
	s, queue := &GRPCServer{pool: pool, checks: budget, others: NewBudget(otherCallBytes)}, newBacklog()
	s.Server = grpc.NewServer(append(more,
		grpc.Creds(readAheadCredentials{transport, queue}), grpc.InTapHandle(queue.admit),
		grpc.ReadBufferSize(0),  // readAheadConn is the buffer, and must know which frame gRPC has reached
		grpc.HeaderTableSize(0), // so that readAheadConn can skip a call's headers
		grpc.StreamInterceptor(s.serveStream),
		grpc.ConnectionTimeout(peerTimeout), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxRecvMsgSize(maxPlainMessage),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow),
	)...)
	return s
}

// Serve accepts connections until the server stops.
func (s *GRPCServer) Serve(l net.Listener) error {
	return s.Server.Serve(&listener{Listener: l, pool: s.pool})
}

// RegisterService adds a service, and charges its calls to the budget.
func (s *GRPCServer) RegisterService(desc *grpc.ServiceDesc, impl any) {
	bounded := *desc
	bounded.Methods = slices.Clone(desc.Methods)
	for i, method := range desc.Methods {
		isCheck := "/"+desc.ServiceName+"/"+method.MethodName == authv3.Authorization_Check_FullMethodName
		bounded.Methods[i].Handler = s.bound(method.Handler, isCheck)
	}
	s.Server.RegisterService(&bounded, impl)
}

func (s *GRPCServer) bound(next grpc.MethodHandler, isCheck bool) grpc.MethodHandler {
	budget := s.others
	if isCheck {
		budget = s.checks
	}
	return func(impl any, ctx context.Context, decode func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
		c := beginCall(ctx, budget)
		defer c.end()
		reply, err := next(impl, ctx, func(into any) error { return c.receive(ctx, into, decode) }, interceptor)
		switch {
		case !errors.Is(err, errNoRoom):
			return reply, err
		case isCheck:
			return next(impl, authz.Overloaded(ctx), func(any) error { return nil }, interceptor)
		}
		return nil, status.Error(codes.ResourceExhausted, err.Error())
	}
}

func (s *GRPCServer) serveStream(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	c := beginCall(stream.Context(), s.others)
	defer c.end()
	if err := c.take(requestCost + maxPlainMessage); err != nil {
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	if !info.IsClientStream {
		stream = &oneMessageStream{stream, c}
	}
	return next(impl, stream)
}

// oneMessageStream gives back the room that its only message did not need, as a health Watch lasts for hours.
type oneMessageStream struct {
	grpc.ServerStream
	call *call
}

func (s *oneMessageStream) RecvMsg(into any) error {
	err := s.ServerStream.RecvMsg(into)
	if message, ok := into.(proto.Message); ok && err == nil {
		s.call.refund(int64(maxPlainMessage - proto.Size(message)))
	}
	return err
}

// call is one RPC.
type call struct {
	charge
	conn *conn
}

func beginCall(ctx context.Context, budget *Budget) *call {
	c := &call{charge{budget: budget}, readAheadConnOf(ctx).pooled}
	c.conn.beginRequest()
	return c
}

func (c *call) end() {
	c.release()
	c.conn.endRequest()
}

// take adds to the charge. If stalled Checks are in the way, it has them closed.
func (c *call) take(n int) error {
	if c.add(int64(n)) {
		return nil
	}
	if c.conn.pool.closeStalledChecks() {
		for range 20 { // their handlers need a moment to return
			time.Sleep(time.Millisecond)
			if c.add(int64(n)) {
				return nil
			}
		}
	}
	c.conn.pool.hit(Requests)
	return errNoRoom
}
