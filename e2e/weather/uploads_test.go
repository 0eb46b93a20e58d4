package weather

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// overEnvoysLimit is more than the 1,024 requests that Envoy keeps open to a cluster.
const overEnvoysLimit = 1100

// startRedirecting redirects every cold request. Its Checks have 5 s, as a test's flood takes the CPU
// that Envoy's 200 ms would need.
func startRedirecting(t *testing.T) *rig.Rig {
	return harness.Start(t, rig.Options{
		Config:    rig.DefaultConfig + "check: {budget: 5s, wait: 0s}\n",
		EditEnvoy: harness.CheckTimeout(5 * time.Second),
	})
}

// dialAndSend opens a connection that lasts as long as the test. A write may fail, as the bridge may hang up.
func dialAndSend(t *testing.T, address, text string) net.Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, 5*time.Second)
	harness.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	harness.Must(t, conn.SetDeadline(time.Now().Add(5*time.Second)))
	_, _ = io.WriteString(conn, text)
	return conn
}

// codeOfAnswer reads one answer, and returns its status and the bridge's code.
func codeOfAnswer(conn net.Conn) string {
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "no answer"
	}
	defer resp.Body.Close()
	return fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Authzbridge-Code"))
}

func TestNoListenerWaitsForABodyThatItWillNotRead(t *testing.T) {
	b := harness.Start(t, rig.Options{}).Bridges()[0]
	for _, c := range []struct{ address, request, want string }{
		{b.Public, "POST /_bridge/exchange?t=x", "400 ticket_invalid"},
		{b.Public, "POST /_bridge/logout", "404 not_found"},
		{b.Hold, "POST /check/", "401 token_missing"},
		{b.Hold, "POST /forward-auth", "400 request_malformed"},
		{b.Admin, "GET /livez", "200 "},
		{b.Admin, "GET /metrics", "200 "},
	} {
		t.Run(c.request, func(t *testing.T) {
			t.Parallel()
			head := c.request + " HTTP/1.1\r\nHost: localhost\r\n"
			for _, stalled := range []string{"Content-Length: 1000\r\n\r\nhalf", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"} {
				conn := dialAndSend(t, c.address, head+stalled)
				if got := codeOfAnswer(conn); got != c.want {
					t.Fatalf("got %q, want %q", got, c.want)
				}
				if _, err := io.Copy(io.Discard, conn); err != nil {
					t.Errorf("the connection was not closed: %v", err)
				}
			}

			// A gateway that forwards whole bodies keeps its connection.
			whole := head + "Content-Length: 5\r\n\r\nwhole"
			answers, _ := io.ReadAll(dialAndSend(t, c.address, whole+head+"Connection: close\r\n\r\n"))
			if n := strings.Count(string(answers), "HTTP/1.1 "+c.want[:3]); n != 2 {
				t.Errorf("got %d answers on one connection, want 2", n)
			}
		})
	}
}

// trickle is a body that never ends. It gives a byte at first, and one more after each pause.
type trickle struct {
	ctx   context.Context
	pause time.Duration
	begun bool
}

func (b *trickle) Read(p []byte) (int, error) {
	if b.begun {
		select {
		case <-b.ctx.Done():
			return 0, b.ctx.Err()
		case <-time.After(b.pause):
		}
	}
	b.begun = true
	return copy(p, "x"), nil
}

// floodWithUploads starts uploads through Envoy, and returns the count of those that have been answered.
func floodWithUploads(t *testing.T, r *rig.Rig, h2c bool, target, token string, pause time.Duration) *atomic.Int64 {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	var answered atomic.Int64
	var uploads sync.WaitGroup
	t.Cleanup(func() { uploads.Wait(); transport.CloseIdleConnections() })
	for range overEnvoysLimit {
		body, feed := io.Pipe() // the client must be able to close a body that has stalled
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.URL()+target, body)
		harness.Must(t, err)
		req.ContentLength = 1000
		req.Header.Set("Authorization", "Bearer "+token)
		uploads.Go(func() {
			_, err := io.Copy(feed, &trickle{ctx: t.Context(), pause: pause})
			feed.CloseWithError(err)
		})
		uploads.Go(func() {
			if resp, err := transport.RoundTrip(req); err == nil {
				answered.Add(1)
				resp.Body.Close()
			}
		})
	}
	return &answered
}

func TestUploadsThatStallLeaveTheSlowPathToOthers(t *testing.T) {
	for name, c := range map[string]struct {
		ticket bool
		pause  time.Duration
		// spared uploads may go on, as so few harm nobody.
		spared int64
	}{
		"no ticket":           {false, time.Hour, 0},
		"a ticket, trickling": {true, 700 * time.Millisecond, 128},
	} {
		for protocol, h2c := range map[string]bool{"HTTP1": false, "h2c": true} {
			t.Run(name+" over "+protocol, func(t *testing.T) {
				r := startRedirecting(t)
				target, token := "/_bridge/exchange?t=x", r.Provider.APIToken("staller")
				if c.ticket {
					target = r.Do(rig.Call{Method: http.MethodPost, Token: token, Body: make([]byte, 1000), NoFollow: true}).Header.Get("Location")
				}
				answered := floodWithUploads(t, r, h2c, target, token, c.pause)
				harness.Eventually(t, 5*time.Second, func() error {
					if n := answered.Load(); n < overEnvoysLimit-c.spared {
						return fmt.Errorf("only %d uploads were answered", n)
					}
					return nil
				})
				harness.Each(20, 20, func(i int) {
					harness.Deliver(t, r, fmt.Sprint("cold-", i), rig.Call{Method: http.MethodPost, Body: make([]byte, 50_000)})
				})
				harness.NoDrops(t, r)
			})
		}
	}
}

func TestManyUploadsThatKeepMovingAllFinish(t *testing.T) {
	const uploads, pieces, piece = 200, 12, 8 << 10
	r := startRedirecting(t)
	token := r.Provider.APIToken("uploader")
	target := r.Do(rig.Call{Method: http.MethodPost, Token: token, Body: make([]byte, pieces*piece), NoFollow: true}).Header.Get("Location")
	var conns []net.Conn
	for range uploads {
		conns = append(conns, dialAndSend(t, r.Envoy.Address,
			fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", target, r.Envoy.Address, token, pieces*piece)))
	}
	for range pieces {
		for _, conn := range conns {
			_, err := conn.Write(make([]byte, piece))
			harness.Must(t, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	for _, conn := range conns {
		if got := codeOfAnswer(conn); got != "307 exchange_done" {
			t.Fatalf("got %q", got)
		}
	}
}
