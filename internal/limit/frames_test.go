package limit

import (
	"bytes"
	"slices"
	"testing"

	"golang.org/x/net/http2"
)

func FuzzFramesAreFoundHoweverTheBytesAreCut(f *testing.F) {
	f.Add([]byte{0, 4, 9, 200, 0, 0}, uint8(0))
	f.Add([]byte{4, 255, 0, 17}, uint8(12))
	f.Fuzz(func(t *testing.T, sizes []byte, cut uint8) {
		wire := bytes.NewBufferString(http2.ClientPreface)
		var want, got []frame
		for i, size := range sizes {
			next := frame{http2.FrameType(i % 10), uint32(i), int(size) * 3, http2.Flags(size)}
			if err := http2.NewFramer(wire, nil).WriteRawFrame(next.kind, next.flags, next.stream, bytes.Repeat([]byte{3}, next.size)); err != nil {
				t.Fatal(err)
			}
			want = append(want, next)
		}
		scanner := newFrameScanner()
		for piece := range slices.Chunk(wire.Bytes(), int(cut)+1) {
			scanner.scan(piece, func(f frame) { got = append(got, f) })
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
