package limit

import (
	"encoding/binary"
	"net"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http2"
)

const (
	// emptyHeaderTable begins the first headers that a client sends without HPACK's dynamic table.
	emptyHeaderTable = 0x20
	// lateHeaders is a whole gRPC answer, CANCELLED, in HPACK that needs no table.
	lateHeaders = "\x88" + "\x0f\x10\x10application/grpc" + "\x00\x0bgrpc-status\x011"
	// maxRefusalBytes is how much of those may wait for gRPC's next write.
	maxRefusalBytes = 4 << 10
)

// skipLate takes the headers of late calls out of what gRPC reads, which then ignores their messages.
// A call that gRPC itself refuses costs half as much as an answer, and that would leave no CPU for the
// rest. Headers that are not whole in this chunk are left for backlog.admit.
func (in *readAheadConn) skipLate() {
	for in.noHeaderTable && in.answered.Load() && in.handed.betweenFrames() && len(in.unread) > frameHeadSize {
		f := parseFrame(in.unread)
		if f.kind != http2.FrameHeaders || f.flags != http2.FlagHeadersEndHeaders || f.stream <= in.stream {
			return
		}
		check := in.arrival(f.stream)
		if frameHeadSize+f.size > len(in.unread) || in.timeout == 0 || !in.drops(check, in.timeout) {
			return
		}
		in.unread = in.unread[frameHeadSize+f.size:]
		if !check.abandoned {
			in.refuse(f.stream)
		}
	}
}

// refusalWriter sends the refusals of skipped calls between gRPC's own frames. Left unanswered, such a call
// would time out, and a gateway ejects a replica for that.
type refusalWriter struct {
	net.Conn
	// answered is set once gRPC has sent headers. No refusal may come before those, as they tell a client
	// that asked for a smaller HPACK table that it has one.
	answered atomic.Bool

	writing  sync.Mutex
	written  frameScanner
	inBlock  bool // nothing may come between the frames of one set of headers
	refusals []byte
}

// smallWrite is the size below which a write is worth putting off for a moment.
const smallWrite = 8 << 10

func (w *refusalWriter) Write(p []byte) (int, error) {
	if len(p) < smallWrite {
		// gRPC does this itself only below 1 KB, and one token is more. Calls that are ready can finish
		// meanwhile, and their answers then share the next system call.
		runtime.Gosched()
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	w.written.scan(p, func(f frame) {
		if f.kind == http2.FrameHeaders {
			w.answered.Store(true)
		}
		w.inBlock = (f.kind == http2.FrameHeaders || f.kind == http2.FrameContinuation) && !f.flags.Has(http2.FlagHeadersEndHeaders)
	})
	n, err := w.Conn.Write(p)
	w.flush()
	return n, err
}

func (w *refusalWriter) refuse(stream uint32) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.refusals = append(w.refusals, 0, 0, byte(len(lateHeaders)), byte(http2.FrameHeaders), byte(http2.FlagHeadersEndHeaders|http2.FlagHeadersEndStream))
	w.refusals = append(binary.BigEndian.AppendUint32(w.refusals, stream), lateHeaders...)
	if len(w.refusals) >= maxRefusalBytes {
		w.flush()
	}
}

// flushRefusals never waits for gRPC's writer, which sends them itself when it is done.
func (w *refusalWriter) flushRefusals() {
	if w.writing.TryLock() {
		defer w.writing.Unlock()
		w.flush()
	}
}

func (w *refusalWriter) flush() {
	if len(w.refusals) > 0 && w.written.betweenFrames() && !w.inBlock {
		_, _ = w.Conn.Write(w.refusals) // a broken connection fails its next read too
		w.refusals = w.refusals[:0]
	}
}
