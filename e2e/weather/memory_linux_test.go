package weather

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"github.com/prometheus/procfs"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// floodRoomMiB is what the chart's 512 MiB leave beside full caches.
const floodRoomMiB = 340

func peakIsUnder(t *testing.T, b *rig.Bridge, limitMiB uint64) {
	t.Helper()
	proc, err := procfs.NewProc(b.PID())
	harness.Must(t, err)
	status, err := proc.NewStatus()
	harness.Must(t, err)
	t.Logf("peak memory: %d MiB", status.VmHWM>>20)
	if status.VmHWM>>20 > limitMiB {
		t.Errorf("want at most %d MiB", limitMiB)
	}
}

// stillServes checks every listener on new connections, which a flood must not shut out.
func stillServes(t *testing.T, r *rig.Rig) {
	t.Helper()
	b := r.Bridges()[0]
	harness.Deliver(t, r, "after-the-flood", rig.Call{Method: http.MethodPost, Body: []byte("order")})
	for address, c := range map[string][2]string{b.Admin: {"/livez", "200 "}, b.Hold: {"/check/", "401 token_missing"}} {
		if got := codeOfAnswer(dialAndSend(t, address, "GET "+c[0]+" HTTP/1.1\r\nHost: localhost\r\n\r\n")); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestLargeChecksAreAnsweredInLittleMemory(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: rig.DefaultConfig + "check: {budget: 20s}"})
	conn, err := grpc.NewClient(r.Bridges()[0].GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	check := &authv3.CheckRequest{Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{
		Http: &authv3.AttributeContext_HttpRequest{
			Method: http.MethodPost, Host: "localhost", Path: "/", RawBody: make([]byte, 64<<20),
			Headers: map[string]string{"authorization": "Bearer " + r.Provider.APIToken("uploader")},
		},
	}}}
	harness.Each(4, 4, func(int) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		if reply, err := authv3.NewAuthorizationClient(conn).Check(ctx, check); reply.GetOkResponse() == nil {
			t.Errorf("got %v (error: %v)", reply, err)
		}
	})
	peakIsUnder(t, r.Bridges()[0], 100)
}

// http2Opening is a client's preface, followed by the frames that write adds.
func http2Opening(write func(*http2.Framer)) string {
	wire := bytes.NewBufferString(http2.ClientPreface)
	framer := http2.NewFramer(wire, nil)
	_ = framer.WriteSettings() // a buffer takes everything
	write(framer)
	return wire.String()
}

func hpackBlock(fields ...string) []byte {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for i := 0; i < len(fields); i += 2 {
		_ = encoder.WriteField(hpack.HeaderField{Name: fields[i], Value: fields[i+1], Sensitive: true})
	}
	return block.Bytes()
}

func TestStalledConnectionsTakeBoundedMemoryAndShutNobodyOut(t *testing.T) {
	const get = "GET /livez HTTP/1.1\r\nHost: localhost\r\n"
	longHeader := get + "Cookie: " + strings.Repeat("a", 120_000)
	var manyHeaders strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&manyHeaders, "%x:\r\n", i)
	}
	endlessHeaders := http2Opening(func(f *http2.Framer) {
		field := hpackBlock("cookie", strings.Repeat("~", 15_000))
		_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: field})
		for range 7 {
			_ = f.WriteContinuation(1, false, field)
		}
	})
	halfChecks := http2Opening(func(f *http2.Framer) {
		head := hpackBlock(":method", "POST", ":scheme", "http", ":authority", "bridge", "content-type", "application/grpc",
			":path", authv3.Authorization_Check_FullMethodName)
		for id := uint32(1); id < 1000; id += 2 {
			_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: head, EndHeaders: true})
			_ = f.WriteData(id, false, append(binary.BigEndian.AppendUint32([]byte{0}, 8001), make([]byte, 8000)...))
		}
	})
	public, hold := func(b *rig.Bridge) string { return b.Public }, func(b *rig.Bridge) string { return b.Hold }
	checks, admin := func(b *rig.Bridge) string { return b.GRPC }, func(b *rig.Bridge) string { return b.Admin }

	for name, c := range map[string]struct {
		listener func(*rig.Bridge) string
		count    int
		text     string
		// kept is the most connections that the listener may keep open.
		kept int
	}{
		"a long header":            {public, 5000, longHeader, 2048},
		"a long header, for admin": {admin, 400, longHeader, 128},
		"many short headers":       {hold, 400, get + manyHeaders.String(), 2048},
		"h2c headers":              {public, 2400, endlessHeaders, 2048},
		"gRPC headers":             {checks, 2400, endlessHeaders, 2048},
		"half-sent Checks":         {checks, 120, halfChecks, 2048},
		"idle":                     {hold, 5000, get + "\r\n", 2048},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRedirecting(t)
			for range c.count {
				dialAndSend(t, c.listener(r.Bridges()[0]), c.text)
			}
			time.Sleep(1200 * time.Millisecond) // for the bridge to read it all, and to know it for stalled
			stillServes(t, r)
			peakIsUnder(t, r.Bridges()[0], floodRoomMiB)
			const ownDescriptors = 50
			if open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", r.Bridges()[0].PID())); err != nil || len(open) > c.kept+ownDescriptors {
				t.Errorf("%d descriptors are open, want about %d at most (error: %v)", len(open), c.kept, err)
			}
		})
	}
}

func TestLargeRequestsPastTheLimitGetACodedRefusalAndSmallOnesPass(t *testing.T) {
	r := startRedirecting(t)
	b := r.Bridges()[0]
	harness.Deliver(t, r, "warm", rig.Call{})
	r.Provider.Set(func(o *idp.Options) { o.Cold = time.Minute })
	held := fmt.Sprintf("GET /check/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nX-Padding: %s\r\n\r\n",
		r.Provider.APIToken("cold"), strings.Repeat("a", 120_000))
	var refused atomic.Int64
	for range 400 {
		conn := dialAndSend(t, b.Hold, held)
		go func() { // it ends with the connection
			if codeOfAnswer(conn) == "429 bridge_overloaded" {
				refused.Add(1)
			}
		}()
		time.Sleep(time.Millisecond)
	}
	harness.Eventually(t, 3*time.Second, func() error {
		if n := refused.Load(); n < 100 {
			return fmt.Errorf("only %d were refused", n)
		}
		return nil
	})
	harness.Deliver(t, r, "warm", rig.Call{})
	large := rig.Call{Token: r.Provider.APIToken("warm"), Header: http.Header{"X-Padding": {strings.Repeat("a", 50_000)}}}
	harness.Eventually(t, 3*time.Second, func() error { // held ones fill what room the first have left
		dialAndSend(t, b.Hold, strings.Replace(held, strings.Repeat("a", 80_000), "", 1))
		if result := r.Do(large); result.Echo != nil {
			return fmt.Errorf("a large Check got %d", result.Status)
		}
		return nil
	})
	harness.Denied(t, r.Do(large), http.StatusServiceUnavailable, "bridge_overloaded")
	harness.NoDrops(t, r)
}

func TestLivezAnswersWhenDescriptorsRunOut(t *testing.T) {
	t.Run("to connections", func(t *testing.T) {
		limited := filepath.Join(t.TempDir(), "limited")
		harness.Must(t, os.WriteFile(limited, fmt.Appendf(nil, "#!/bin/sh\nulimit -n 200 && exec %q \"$@\"\n", harness.Binary()), 0o700))
		t.Setenv("AUTHZBRIDGE_BINARY", limited)
		r := startRedirecting(t)
		for range 600 {
			dialAndSend(t, r.Bridges()[0].Public, "GET")
		}
		stillServes(t, r)
	})
	t.Run("to work that cannot be closed", func(t *testing.T) {
		r := harness.Start(t, rig.Options{Provider: idp.Options{Cold: time.Minute}})
		b := r.Bridges()[0]
		harness.Must(t, unix.Prlimit(b.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: 64}, nil))
		for i := range 100 {
			dialAndSend(t, b.Hold, "GET /check/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+r.Provider.APIToken(fmt.Sprint(i))+"\r\n\r\n")
			time.Sleep(2 * time.Millisecond)
		}
		for i := range 30 {
			if got := codeOfAnswer(dialAndSend(t, b.Admin, "GET /livez HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")); got != "200 " {
				t.Fatalf("probe %d: %s", i, got)
			}
		}
	})
}
