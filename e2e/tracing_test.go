package e2e

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// traceReceiver takes OTLP by one protocol, and keeps all that it is sent.
type traceReceiver struct {
	collectorv1.UnimplementedTraceServiceServer
	url string

	mu    sync.Mutex
	spans []*tracev1.Span
	text  string
}

func newTraceReceiver(t *testing.T, protocol string) *traceReceiver {
	receiver := &traceReceiver{}
	server := httptest.NewUnstartedServer(receiver)
	if protocol == "grpc" {
		service := grpc.NewServer()
		collectorv1.RegisterTraceServiceServer(service, receiver)
		server.Config.Handler, server.Config.Protocols = service, new(http.Protocols)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
	}
	server.Start()
	t.Cleanup(server.Close)
	receiver.url = server.URL
	return receiver
}

func (c *traceReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorv1.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = c.Export(r.Context(), &request) // it cannot fail
}

func (c *traceReceiver) Export(_ context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text += request.String()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			c.spans = append(c.spans, scope.GetSpans()...)
		}
	}
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

// collect stops the replicas, which must send what they still hold, and returns everything received.
func (c *traceReceiver) collect(t *testing.T, r *rig.Rig) (spans []*tracev1.Span, text string) {
	for _, b := range r.Bridges() {
		b.Signal(syscall.SIGTERM)
		harness.Must(t, b.Wait())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans, c.text
}

const tracingConfig = rig.DefaultConfig + "check: {wait: 0s}\nshutdown: {delay: 0s}\n"

func TestOneTraceJoinsCheckSlowPathAndExchange(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		t.Run(protocol, func(t *testing.T) {
			receiver := newTraceReceiver(t, protocol)
			r := harness.Start(t, rig.Options{Config: tracingConfig, Env: []string{
				"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.url, "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_SERVICE_NAME=front-door",
			}})
			harness.Deliver(t, r, "billing", rig.Call{Target: "/private?key=private"})
			r.Do(rig.Call{Token: "private-and-refused"})
			spans, text := receiver.collect(t, r)

			slices.SortFunc(spans, func(a, b *tracev1.Span) int { return int(a.GetStartTimeUnixNano() - b.GetStartTimeUnixNano()) })
			if len(spans) == 0 || spans[0].GetName() != "authzbridge.grpc" {
				t.Fatalf("want a Check first, got %s", text)
			}
			var children []string
			for _, span := range spans {
				if bytes.Equal(span.GetTraceId(), spans[0].GetTraceId()) && bytes.Equal(span.GetParentSpanId(), spans[0].GetSpanId()) {
					children = append(children, span.GetName())
				}
			}
			if slices.Sort(children); !slices.Equal(children, []string{"authzbridge.exchange", "authzbridge.slow_path"}) {
				t.Errorf("the Check's children are %v in %s", children, text)
			}
			for word, want := range map[string]bool{"front-door": true, "exchange_done": true, "rejected": true, "eyJ": false, "private": false} {
				if strings.Contains(text, word) != want {
					t.Errorf("%q in the spans: want %t, got %s", word, want, text)
				}
			}
		})
	}
}

func TestTracesContinueTheClientsAndFollowItsSampling(t *testing.T) {
	receiver := newTraceReceiver(t, "http/protobuf")
	r := harness.Start(t, rig.Options{Config: tracingConfig, Env: []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + receiver.url + "/v1/traces"}})
	sampled, unsampled := strings.Repeat("a1", 16), strings.Repeat("b2", 16)
	for id, flags := range map[string]string{sampled: "01", unsampled: "00"} {
		harness.Deliver(t, r, id, rig.Call{Header: http.Header{"Traceparent": {"00-" + id + "-0102030405060708-" + flags}}})
	}

	spans, text := receiver.collect(t, r)
	if len(spans) != 4 || slices.ContainsFunc(spans, func(s *tracev1.Span) bool { return hex.EncodeToString(s.GetTraceId()) != sampled }) {
		t.Errorf("want two Checks, the slow path and the exchange in the sampled trace alone, got %s", text)
	}
}
