package limit

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener whose connections are in memory.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if c, ok := <-p; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

// serveUploads returns a function that begins a POST of 200 KB, and the count of times that a limit was hit.
func serveUploads(t *testing.T, budget int64, next http.HandlerFunc) (post func() net.Conn, hits *atomic.Int64) {
	l, server, hits := make(pipes), HTTPServer(next, NewBudget(budget)), new(atomic.Int64)
	go server.Serve(NewPool(2000, 100<<10, func(Name) { hits.Add(1) }).Listen(l)) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { server.Close(); time.Sleep(time.Minute) })
	return func() net.Conn {
		client, accepted := net.Pipe()
		l <- accepted
		go io.Copy(io.Discard, client)                                                                //nolint:errcheck // it ends with the connection
		_, _ = io.WriteString(client, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 200000\r\n\r\n") // hits shows a refusal
		return client
	}, hits
}

func readBody(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }

func TestAsManyUploadsAsEnvoySendsFitTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		post, hits := serveUploads(t, 72<<20, readBody)
		for range 1024 {
			post()
		}
		if synctest.Wait(); hits.Load() != 0 {
			t.Errorf("%d were refused", hits.Load())
		}
	})
}

func TestAnUploadMayStallAmongManyHealthyOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		post, hits := serveUploads(t, 72<<20, readBody)
		post()
		for range 2 * maxSlowUploads {
			go func(c net.Conn) {
				for range 10 {
					_, _ = c.Write(make([]byte, 20_000)) // hits shows a refusal
					time.Sleep(200 * time.Millisecond)
				}
			}(post())
		}
		if time.Sleep(3 * time.Second); hits.Load() != 0 {
			t.Errorf("%d were cut off", hits.Load())
		}
	})
}

func TestARefusedBodyDoesNotCountAsHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		post, hits := serveUploads(t, 72<<20, http.NotFound)
		c := post()
		time.Sleep(2 * bodyGrace)
		_, _ = io.WriteString(c, strings.Repeat("a", 190_000)) // it may be closed by then
		c = post()
		_, _ = io.WriteString(c, strings.Repeat("a", 190_000))
		if synctest.Wait(); hits.Load() != 0 {
			t.Errorf("%d connections were closed", hits.Load())
		}
	})
}
