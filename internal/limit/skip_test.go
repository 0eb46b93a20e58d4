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

// dialReadAhead returns both ends of a connection whose Checks have 200 ms.
func dialReadAhead(t *testing.T) (*readAheadConn, net.Conn) {
	pool := NewPool(1, 1<<30, func(Name) {})
	client, server := net.Pipe()
	c, _, err := readAheadCredentials{insecure.NewCredentials(), newBacklog()}.ServerHandshake(pool.admit(server, &listener{}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	in := c.(*readAheadConn)
	in.timeout = 200 * time.Millisecond
	return in, client
}

// afterQueueing sends calls 1, 3 and 5, the first with these headers, in two writes divided at cut, and lets
// them queue past their timeout. It returns the calls whose headers gRPC gets, and the status of each
// that the client is sent.
func afterQueueing(t *testing.T, firstHeaders []byte, cut int, answered bool) (handed []uint32, refused map[uint32]string) {
	c, client := dialReadAhead(t)
	if answered {
		go io.CopyN(io.Discard, client, frameHeadSize+1) //nolint:errcheck // it ends with the connection
		if err := http2.NewFramer(c, nil).WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: []byte{0x88}, EndHeaders: true}); err != nil {
			t.Fatal(err)
		}
	}

	wire := bytes.NewBufferString(http2.ClientPreface)
	out := http2.NewFramer(wire, nil)
	for i, block := range [][]byte{firstHeaders, {0x83}, {0x83}} { // a buffer takes everything
		_ = out.WriteHeaders(http2.HeadersFrameParam{StreamID: uint32(2*i + 1), BlockFragment: block, EndHeaders: true})
		_ = out.WriteData(uint32(2*i+1), true, []byte("check"))
	}
	_ = out.WriteRSTStream(5, http2.ErrCodeCancel)
	if _, err := (&net.Buffers{wire.Next(len(http2.ClientPreface) + cut), wire.Bytes()}).WriteTo(client); err != nil {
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
	for cut := range frameHeadSize + 2 {
		synctest.Test(t, func(t *testing.T) {
			handed, refused := afterQueueing(t, []byte{emptyHeaderTable, 0x83}, cut, true)
			if !slices.Equal(handed, []uint32{1}) || len(refused) != 1 || refused[3] != "application/grpc grpc-status 1" {
				t.Errorf("cut at %d: gRPC got %v, and the client %v", cut, handed, refused)
			}
		})
	}
}

func TestNoRefusalComesBeforeGRPCsFirstHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if handed, refused := afterQueueing(t, []byte{emptyHeaderTable, 0x83}, 0, false); len(handed) != 3 || len(refused) != 0 {
			t.Errorf("gRPC got %v, and the client %v", handed, refused)
		}
	})
}

func TestHeadersThatLaterOnesMayReferToAreNeverSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if handed, refused := afterQueueing(t, []byte{0x83}, 0, true); len(handed) != 3 || len(refused) != 0 {
			t.Errorf("gRPC got %v, and the client %v", handed, refused)
		}
	})
}

func FuzzSkippingTakesOutOnlyWholeHeadersFrames(f *testing.F) {
	const first, second = "\x00\x00\x01\x01\x04\x00\x00\x00\x01\x20", "\x00\x00\x01\x01\x04\x00\x00\x00\x03\x83"
	f.Add([]byte(first+second+first), uint8(255))
	f.Add([]byte(first+second+"\xff\xff\xff\x01\x04\x00\x00\x00\x05cut short"), uint8(10))
	f.Fuzz(func(t *testing.T, sent []byte, cut uint8) {
		synctest.Test(t, func(t *testing.T) {
			in, client := dialReadAhead(t)
			in.answered.Store(true)
			go io.Copy(io.Discard, client) //nolint:errcheck // it ends with the connection
			go func() {
				defer client.Close()
				for piece := range slices.Chunk(append([]byte(http2.ClientPreface), sent...), int(cut)+1) {
					_, _ = client.Write(piece) // what is lost shows below
				}
			}()
			time.Sleep(time.Second)
			got, err := io.ReadAll(in)
			if err != nil {
				t.Fatal(err)
			}
			got = got[len(http2.ClientPreface):]
			for left := sent; len(left) > 0; {
				size, skippable := len(left), false
				if head, err := http2.ReadFrameHeader(bytes.NewReader(left)); err == nil && frameHeadSize+int(head.Length) <= size {
					size, skippable = frameHeadSize+int(head.Length), head.Type == http2.FrameHeaders
				}
				var handed bool
				if got, handed = bytes.CutPrefix(got, left[:size]); !handed && !skippable {
					t.Fatalf("gRPC did not get %x", left[:size])
				}
				left = left[size:]
			}
			if len(got) > 0 {
				t.Errorf("gRPC got %x, which was not sent", got)
			}
		})
	})
}
