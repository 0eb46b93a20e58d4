package envoy

import (
	"context"
	"reflect"
	"slices"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

func wireOf(t testing.TB, h *authv3.AttributeContext_HttpRequest) []byte {
	t.Helper()
	wire, err := proto.Marshal(&authv3.CheckRequest{Attributes: &authv3.AttributeContext{
		Source: &authv3.AttributeContext_Peer{Principal: "caller", Address: &corev3.Address{Address: &corev3.Address_SocketAddress{
			SocketAddress: &corev3.SocketAddress{Address: "192.0.2.1"},
		}}},
		ContextExtensions: map[string]string{"authorization": "not a header", directionKey: "outbound"},
		Request:           &authv3.AttributeContext_Request{Time: &timestamppb.Timestamp{Seconds: 1_800_000_000, Nanos: 5}, Http: h},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

func FuzzReadCheckAgreesWithTheGeneratedDecoder(f *testing.F) {
	plain := wireOf(f, &authv3.AttributeContext_HttpRequest{
		Id: "7", Method: "POST", Host: "api.example.com", Path: "/a?b", Scheme: "https", Size: 3, Body: "abc",
		Headers: map[string]string{"authorization": "Bearer x", "empty": "", "": "nameless"},
	})
	raw := wireOf(f, &authv3.AttributeContext_HttpRequest{Method: "GET", HeaderMap: &corev3.HeaderMap{Headers: []*corev3.HeaderValue{
		{Key: "cookie", RawValue: []byte("a=\xff")}, {Key: "cookie", Value: "b=2"},
	}}})
	// Two messages in a row are one, merged.
	for _, seed := range [][]byte{nil, plain, raw, slices.Concat(plain, raw), slices.Concat(raw, raw), plain[:len(plain)-1]} {
		f.Add(seed)
	}

	f.Fuzz(func(t *testing.T, wire []byte) {
		got, err := readCheck(wire)
		var whole authv3.CheckRequest
		if proto.Unmarshal(wire, &whole) != nil {
			return // the fault may lie in a field that readCheck skips
		}
		if want := checkOf(&whole); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v (error: %v), want %v", got, err, want)
		}
	})
}

func TestReadCheckRefusesAMessageThatIsCutShortAnywhere(t *testing.T) {
	wire := wireOf(t, &authv3.AttributeContext_HttpRequest{Method: "GET", Headers: map[string]string{"a": "b"}})
	for end := 1; end < len(wire); end++ {
		if _, err := readCheck(wire[:end]); err == nil {
			t.Errorf("%d of %d bytes were accepted", end, len(wire))
		}
	}
}

func TestACheckThatIsResetBeforeItIsReadCountsAsAbandoned(t *testing.T) {
	abandoned := 0
	s := server{abandoned: func() { abandoned++ }}
	fail := func(any) error { return context.Canceled }
	reset, cancel := context.WithCancel(t.Context())
	cancel()

	if _, err := s.handle(nil, t.Context(), fail, nil); err == nil || abandoned != 0 {
		t.Errorf("an unreadable Check: error %v, %d abandoned", err, abandoned)
	}
	if _, err := s.handle(nil, reset, fail, nil); err == nil || abandoned != 1 {
		t.Errorf("a reset Check: error %v, %d abandoned", err, abandoned)
	}
}

func TestAnInterceptorSeesTheWholeCheckRequest(t *testing.T) {
	wire := wireOf(t, nil)
	decode := func(into any) error { return proto.Unmarshal(wire, into.(proto.Message)) }
	principal, err := server{}.handle(nil, t.Context(), decode,
		func(_ context.Context, req any, _ *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
			return req.(*authv3.CheckRequest).GetAttributes().GetSource().GetPrincipal(), nil
		})
	if err != nil || principal != "caller" {
		t.Errorf("the interceptor saw principal %q (error: %v)", principal, err)
	}
}
