package limit

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/authzbridge/authzbridge/authz"
)

const (
	// maxHeaderBytes is above the 60 KiB that Envoy passes, so that the bridge's own limits answer first.
	maxHeaderBytes = 128 << 10
	// maxStreams is what Envoy opens on a connection before it has heard the server's limit.
	maxStreams = 1024
	// streamWindow is how much of a body a peer may send before it is read.
	streamWindow = 64 << 10
	frameSize    = 16 << 10
	// copyBuffer is what a handler reads a body with.
	copyBuffer = 32 << 10
	// peerTimeout is how long a peer may take over a handshake or a request's headers, or read nothing.
	peerTimeout = 10 * time.Second
)

type connKey struct{}

// HTTPServer returns a server for a listener from [Pool.Listen]. A request that the budget has no room
// for is marked as [authz.Overloaded], and no answer waits for a body that its handler left unread.
func HTTPServer(next http.Handler, budget *Budget) *http.Server {
	return &http.Server{
		Handler:           &handler{next: next, budget: budget},
		ReadHeaderTimeout: peerTimeout, MaxHeaderBytes: maxHeaderBytes,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreams, MaxReadFrameSize: frameSize, MaxReceiveBufferPerStream: streamWindow,
			WriteByteTimeout: peerTimeout,
		},
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			if secure, ok := c.(*tls.Conn); ok {
				c = secure.NetConn()
			}
			return context.WithValue(ctx, connKey{}, c)
		},
	}
}

type handler struct {
	next   http.Handler
	budget *Budget
	// slowUploads counts the bodies that brought too little in their last interval.
	slowUploads atomic.Int64
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connKey{}).(*conn)
	c.multiplexed.Store(r.ProtoMajor > 1)
	c.beginRequest()
	defer c.endRequest()
	cost := charge{budget: h.budget}
	defer cost.release()

	buffers := bodyCost(r)
	if !cost.add(requestCost + headerCost(r) + buffers) {
		c.pool.hit(Requests)
		r, buffers = r.WithContext(authz.Overloaded(r.Context())), 0
	}
	if r.ContentLength == 0 {
		h.next.ServeHTTP(w, r)
		return
	}

	body := &upload{
		ReadCloser: r.Body, control: http.NewResponseController(w), conn: c, slowUploads: &h.slowUploads,
		onEnd: func() { cost.refund(buffers) },
	}
	defer body.stopWatching()
	watched := *r // net/http goes on using the original's Body
	watched.Body = body
	if r.ProtoMajor == 1 {
		prompt := &promptWriter{ResponseWriter: w, request: r, body: body}
		c.inBody.Store(true)
		defer prompt.settle()
		w = prompt
	}
	h.next.ServeHTTP(w, &watched)
}

func headerCost(r *http.Request) int64 {
	cost := copies * (len(r.RequestURI) + len(r.Host))
	for name, values := range r.Header {
		for _, value := range values {
			cost += fieldCost + copies*(len(name)+len(value))
		}
	}
	return int64(cost)
}

// bodyCost is the buffers that a body takes until it has been read. Under HTTP/1 what is unread stays in the kernel.
func bodyCost(r *http.Request) int64 {
	most := int64(streamWindow)
	if r.ProtoMajor == 1 {
		most = copyBuffer
	}
	if r.ContentLength < 0 {
		return most
	}
	return min(r.ContentLength, most)
}
