package interop

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// The clients of this file have no version of their own in the docs: go.mod names it.

func goClient() client {
	return client{name: "Go net/http", shapes: everything(), send: func(ctx context.Context, req request) (string, error) {
		var body io.Reader = bytes.NewReader(req.body())
		if req.framing() == stream {
			body = io.MultiReader(body) // which hides its length, and cannot be rewound
		}
		r, err := http.NewRequestWithContext(ctx, req.method(), req.url(), body)
		if err != nil {
			return "", err
		}
		r.Header.Set("Authorization", "Bearer "+req.token)
		transport := &http.Transport{TLSClientConfig: req.track.tlsConfig(), ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		resp, err := (&http.Client{Transport: transport}).Do(r)
		if err != nil {
			return "", err
		}
		return strconv.Itoa(resp.StatusCode), resp.Body.Close()
	}}
}

// grpcClient makes a unary call of a buffer, and a client stream of a stream.
func grpcClient(name string, options ...grpc.DialOption) client {
	shapes := map[protocol][]shape{http2: {post, upload, streamed}}
	return client{name: name, shapes: shapes, grpc: true, send: func(ctx context.Context, req request) (string, error) {
		conn, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(req.track.origin, "https://"), slices.Concat(options, []grpc.DialOption{
			grpc.WithTransportCredentials(credentials.NewTLS(req.track.tlsConfig())), grpc.WithNoProxy(),
		})...)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+req.token)
		if req.framing() == stream {
			err = sendGRPCStream(ctx, conn, req)
		} else {
			err = conn.Invoke(ctx, req.target, wrapperspb.Bytes(req.body()), &emptypb.Empty{})
		}
		return status.Code(err).String(), nil
	}}
}

func sendGRPCStream(ctx context.Context, conn *grpc.ClientConn, req request) error {
	call, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, req.target)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(req.body(), 8192) {
		if call.SendMsg(wrapperspb.Bytes(chunk)) != nil {
			break // RecvMsg has the status
		}
	}
	if err := call.CloseSend(); err != nil {
		return err
	}
	return call.RecvMsg(&emptypb.Empty{})
}

// webSocketClient succeeds once a message has gone both ways.
func webSocketClient() client {
	return client{name: "WebSocket (coder/websocket)", shapes: map[protocol][]shape{http1: {get}}, send: func(ctx context.Context, req request) (string, error) {
		conn, resp, err := websocket.Dial(ctx, req.url(), &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
			HTTPHeader: http.Header{"Authorization": {"Bearer " + req.token}},
			HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: req.track.tlsConfig(), DisableKeepAlives: true}},
		})
		if err != nil && resp != nil && resp.StatusCode >= http.StatusMultipleChoices {
			return strconv.Itoa(resp.StatusCode), nil
		} else if err != nil {
			return "", err
		}
		defer conn.CloseNow() //nolint:errcheck // the echo has been judged
		if err := conn.Write(ctx, websocket.MessageText, []byte(req.target)); err != nil {
			return "", err
		}
		_, echo, err := conn.Read(ctx)
		if err == nil && string(echo) != req.target {
			err = errors.New("the echo differs")
		}
		return strconv.Itoa(resp.StatusCode), err
	}}
}
