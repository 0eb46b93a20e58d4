package limit

import (
	"context"
	"net"
	"runtime"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
)

// connChunks is how many reads one connection may be ahead of gRPC: 2 MiB, or 1,024 usual Checks.
const connChunks = 128

// readAheadConn reads a connection ahead of gRPC. A Check's deadline counts from when gRPC reaches it, so gRPC
// cannot tell how long it has queued, or that the gateway's reset of it is further back in the same queue.
type readAheadConn struct {
	*refusalWriter
	credentials.AuthInfo
	backlog *backlog
	pooled  *conn

	chunks chan chunk
	err    error // why chunks was closed
	closed chan struct{}
	stop   func()

	mu    sync.Mutex
	reset map[uint32]struct{} // streams whose reset gRPC has yet to reach

	// The rest belongs to gRPC's reader.
	queue   queue
	current chunk
	unread  []byte
	handed  frameScanner
	stream  uint32 // of the last headers
	// timeout is the longest timeout that a call on this connection has had.
	timeout time.Duration
	// noHeaderTable is set once the client has stopped compressing headers against earlier ones.
	noHeaderTable bool
	// atHeaders is set when the next byte for gRPC is the first of a call's headers.
	atHeaders bool
}

// chunk is one read of the connection. It holds a place in slots.
type chunk struct {
	data    *[]byte
	arrived int64
	slots   chan struct{}
}

// readAheadCredentials put a readAheadConn above TLS, where the frames can be seen, and where each call finds it.
type readAheadCredentials struct {
	credentials.TransportCredentials
	backlog *backlog
}

func (c readAheadCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	setUserTimeout(raw.(*conn).Conn)
	plain, info, err := c.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		return nil, nil, err
	}
	in := &readAheadConn{
		refusalWriter: &refusalWriter{Conn: plain}, AuthInfo: info, backlog: c.backlog, pooled: raw.(*conn), handed: newFrameScanner(),
		chunks: make(chan chunk, connChunks), closed: make(chan struct{}), reset: map[uint32]struct{}{},
	}
	in.stop = sync.OnceFunc(func() { close(in.closed) })
	in.pooled.multiplexed.Store(true)
	in.queue.began = in.pooled.pool.now()
	go in.readAhead()
	return in, in, nil
}

func readAheadConnOf(ctx context.Context) *readAheadConn {
	p, _ := peer.FromContext(ctx) // gRPC gives every call one
	return p.AuthInfo.(*readAheadConn)
}

// readAhead runs until the connection is closed. It has one slot of its own, so that it makes progress
// even when other connections hold all the shared ones.
func (in *readAheadConn) readAhead() {
	shared := in.backlog.slots
	own, scanner, buffer := make(chan struct{}, 1), newFrameScanner(), make([]byte, frameSize)
	for in.err == nil {
		var n int
		if n, in.err = in.Conn.Read(buffer); n == 0 {
			continue
		}
		scanner.scan(buffer[:n], in.noteReset)
		next := chunk{mem.DefaultBufferPool().Get(n), in.pooled.pool.now(), own}
		copy(*next.data, buffer)
		select {
		case own <- struct{}{}:
		case shared <- struct{}{}:
			next.slots = shared
		case <-in.closed:
			continue // the next read fails
		}
		select {
		case in.chunks <- next:
		case <-in.closed:
			<-next.slots
		}
	}
	close(in.chunks)
	<-in.closed
	for left := range in.chunks {
		<-left.slots
	}
}

func (in *readAheadConn) noteReset(f frame) {
	if f.kind == http2.FrameRSTStream {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.reset[f.stream] = struct{}{}
	}
}

func (in *readAheadConn) Read(p []byte) (int, error) {
	for in.skipLate(); len(in.unread) == 0; in.skipLate() {
		if err := in.nextChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(p, in.unread[:min(len(in.unread), in.handed.partLeft())])
	if in.atHeaders && n > 0 {
		in.atHeaders, in.noHeaderTable = false, in.noHeaderTable || p[0] == emptyHeaderTable
	}
	in.unread = in.unread[n:]
	in.handed.scan(p[:n], in.noteHanded)
	return n, nil
}

func (in *readAheadConn) nextChunk() error {
	if in.current.data != nil {
		mem.DefaultBufferPool().Put(in.current.data)
		in.current.data = nil
	}
	caughtUp := len(in.chunks) == 0
	if !caughtUp {
		// Let the calls that have begun run, so that the backlog stays here, where it is cheap to drop.
		runtime.Gosched()
	} else {
		in.flushRefusals()
	}
	var open bool
	if in.current, open = <-in.chunks; !open {
		return in.err
	}
	<-in.current.slots
	if caughtUp {
		in.queue = queue{began: in.current.arrived}
	}
	in.unread = *in.current.data
	return nil
}

func (in *readAheadConn) noteHanded(f frame) {
	switch f.kind {
	case http2.FrameHeaders, http2.FrameContinuation:
		in.stream = f.stream
		in.atHeaders = f.kind == http2.FrameHeaders && f.size > 0 && f.flags&(http2.FlagHeadersPadded|http2.FlagHeadersPriority) == 0
		in.pooled.addHeaderBytes(copies * f.size)
	case http2.FrameRSTStream:
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.reset, f.stream)
	}
}

// arrival describes a call whose headers are in the current chunk.
func (in *readAheadConn) arrival(stream uint32) arrival {
	in.mu.Lock()
	defer in.mu.Unlock()
	_, abandoned := in.reset[stream]
	return arrival{time.Duration(in.pooled.pool.now() - in.current.arrived), abandoned, len(in.reset)}
}

func (in *readAheadConn) Close() error {
	defer in.stop()
	return in.Conn.Close()
}
