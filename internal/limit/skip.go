package limit

import (
	"encoding/binary"
	"net"
	"sync"

	"golang.org/x/net/http2"
)

const (
	// emptyHeaderTable begins the first headers that a client sends without HPACK's dynamic table.
	emptyHeaderTable = 0x20
	// lateHeaders is a whole gRPC answer, DEADLINE_EXCEEDED, in HPACK that needs no table.
	lateHeaders = "\x88" + "\x0f\x10\x10application/grpc" + "\x00\x0bgrpc-status\x014"
	// maxRefusalBytes is how much of those may wait for gRPC's next write.
	maxRefusalBytes = 4 << 10
)

// skipLate takes the headers of late calls out of what gRPC reads, which then ignores their messages.
// A call that gRPC itself refuses costs half as much as an answer, and that would leave no CPU for the
// rest. Headers that are not whole in this chunk are left for backlog.admit.
func (in *intake) skipLate() {
	for in.handed.betweenFrames() && len(in.unread) > frameHeadSize {
		f := parseFrame(in.unread)
		if f.kind != http2.FrameHeaders || f.flags != http2.FlagHeadersEndHeaders || f.stream <= in.stream {
			return
		}
		if !in.stateless {
			in.stateless = in.unread[frameHeadSize] == emptyHeaderTable
			return
		}
		check := in.arrival(f.stream)
		if frameHeadSize+f.size > len(in.unread) || in.budget == 0 || !in.backlog.drops(check, in.budget) {
			return
		}
		in.unread = in.unread[frameHeadSize+f.size:]
		if !check.abandoned {
			in.refuse(f.stream)
		}
	}
}

// outlet sends the refusals of skipped calls between gRPC's own frames. Left unanswered, such a call
// would time out, and a gateway ejects a replica for that.
type outlet struct {
	net.Conn

	writing  sync.Mutex
	written  frameScanner
	inBlock  bool // nothing may come between the frames of one set of headers
	refusals []byte
}

func (o *outlet) Write(p []byte) (int, error) {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.written.scan(p, func(f frame) {
		o.inBlock = (f.kind == http2.FrameHeaders || f.kind == http2.FrameContinuation) && !f.flags.Has(http2.FlagHeadersEndHeaders)
	})
	n, err := o.Conn.Write(p)
	o.flush()
	return n, err
}

func (o *outlet) refuse(stream uint32) {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.refusals = append(o.refusals, 0, 0, byte(len(lateHeaders)), byte(http2.FrameHeaders), byte(http2.FlagHeadersEndHeaders|http2.FlagHeadersEndStream))
	o.refusals = append(binary.BigEndian.AppendUint32(o.refusals, stream), lateHeaders...)
	if len(o.refusals) >= maxRefusalBytes {
		o.flush()
	}
}

// flushRefusals never waits for gRPC's writer, which sends them itself when it is done.
func (o *outlet) flushRefusals() {
	if o.writing.TryLock() {
		defer o.writing.Unlock()
		o.flush()
	}
}

func (o *outlet) flush() {
	if len(o.refusals) > 0 && o.written.betweenFrames() && !o.inBlock {
		_, _ = o.Conn.Write(o.refusals) // a broken connection fails its next read too
		o.refusals = o.refusals[:0]
	}
}
