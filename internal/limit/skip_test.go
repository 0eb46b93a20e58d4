package limit

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc/credentials/insecure"
)

// afterQueueing sends calls 1, 3 and 5, the first with these headers, and lets them queue past their
// timeout. It returns the calls whose headers gRPC gets, and the status of each that the client is sent.
func afterQueueing(t *testing.T, firstHeaders []byte) (handed []uint32, refused map[uint32]string) {
	pool := NewPool(1, 1<<20, func(Name) {})
	client, server := net.Pipe()
	c, _, err := readAheadCredentials{insecure.NewCredentials(), newBacklog(pool)}.ServerHandshake(pool.admit(server, &listener{}))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.(*readAheadConn).timeout = 200 * time.Millisecond

	wire := bytes.NewBufferString(http2.ClientPreface)
	out := http2.NewFramer(wire, nil)
	for i, block := range [][]byte{firstHeaders, {0x83}, {0x83}} { // a buffer takes everything
		_ = out.WriteHeaders(http2.HeadersFrameParam{StreamID: uint32(2*i + 1), BlockFragment: block, EndHeaders: true})
		_ = out.WriteData(uint32(2*i+1), true, []byte("check"))
	}
	_ = out.WriteRSTStream(5, http2.ErrCodeCancel)
	if _, err := wire.WriteTo(client); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Second)

	read := func(from io.Reader, decoder *hpack.Decoder, visit func(http2.Frame)) {
		in := http2.NewFramer(nil, from)
		in.ReadMetaHeaders = decoder
		for f, err := in.ReadFrame(); err == nil; f, err = in.ReadFrame() {
			visit(f)
		}
	}
	refused = map[uint32]string{}
	go read(client, hpack.NewDecoder(0, nil), func(f http2.Frame) {
		if h := f.(*http2.MetaHeadersFrame); h.StreamEnded() && h.PseudoValue("status") == "200" {
			refused[h.StreamID] = h.Fields[1].Value + " " + h.Fields[2].Name + " " + h.Fields[2].Value
		}
	})
	if _, err := io.CopyN(io.Discard, c, int64(len(http2.ClientPreface))); err != nil {
		t.Fatal(err)
	}
	go read(c, nil, func(f http2.Frame) {
		if f.Header().Type == http2.FrameHeaders {
			handed = append(handed, f.Header().StreamID)
		}
	})
	synctest.Wait()
	return handed, refused
}

func TestLateCallsNeverReachGRPCAndAreRefusedUnlessAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handed, refused := afterQueueing(t, []byte{emptyHeaderTable, 0x83})
		if !slices.Equal(handed, []uint32{1}) || len(refused) != 1 || refused[3] != "application/grpc grpc-status 4" {
			t.Errorf("gRPC got %v, and the client %v", handed, refused)
		}
	})
}

func TestHeadersThatLaterOnesMayReferToAreNeverSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if handed, refused := afterQueueing(t, []byte{0x83}); len(handed) != 3 || len(refused) != 0 {
			t.Errorf("gRPC got %v, and the client %v", handed, refused)
		}
	})
}
