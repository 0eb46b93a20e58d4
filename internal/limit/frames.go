package limit

import (
	"cmp"
	"encoding/binary"

	"golang.org/x/net/http2"
)

// frame is the head of an HTTP/2 frame.
type frame struct {
	kind   http2.FrameType
	stream uint32
	size   int
	flags  http2.Flags
}

const frameHeadSize = 9

func parseFrame(head []byte) frame {
	return frame{
		size: int(binary.BigEndian.Uint32(head) >> 8), kind: http2.FrameType(head[3]), flags: http2.Flags(head[4]),
		stream: binary.BigEndian.Uint32(head[5:]) &^ (1 << 31),
	}
}

// frameScanner finds the frames in one direction of an HTTP/2 connection, however that is cut up.
type frameScanner struct {
	skip int // bytes before the next head
	head [frameHeadSize]byte
	have int
}

func (s *frameScanner) betweenFrames() bool { return s.skip == 0 && s.have == 0 }

// partLeft is how many bytes remain of the current head or payload.
func (s *frameScanner) partLeft() int { return cmp.Or(s.skip, frameHeadSize-s.have) }

// newFrameScanner is for what a client sends. The zero frameScanner is for what a server does.
func newFrameScanner() frameScanner { return frameScanner{skip: len(http2.ClientPreface)} }

// scan visits each frame whose head ends in data.
func (s *frameScanner) scan(data []byte, visit func(frame)) {
	for len(data) > s.skip {
		n := copy(s.head[s.have:], data[s.skip:])
		data, s.skip = data[s.skip+n:], 0
		if s.have += n; s.have == len(s.head) {
			f := parseFrame(s.head[:])
			s.have, s.skip = 0, f.size
			visit(f)
		}
	}
	s.skip -= len(data)
}
