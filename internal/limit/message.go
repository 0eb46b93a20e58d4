package limit

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// maxPiece is the most of a large message that is asked for at once. Each piece costs a round trip.
const maxPiece = 1 << 20

// rawStream is how grpc-go's own stream is read. Its public API gives only whole messages, at two or
// three times their size. These methods are not promised, and the tests fail if a release drops them.
type rawStream interface {
	ReadMessageHeader([]byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
	HeaderWireLength() int
}

// receive decodes the call's message, once the budget has room for it. A large Check loses its body on the way.
func (c *call) receive(ctx context.Context, into any, decode func(any) error) error {
	c.conn.arriving.Add(1)
	defer c.conn.arriving.Add(-1)
	stream, isRaw := grpc.ServerTransportStreamFromContext(ctx).(rawStream)
	message, isProto := into.(proto.Message)
	if !isRaw || !isProto || stream.RecvCompress() != "" {
		if err := c.take(requestCost + copies*maxPlainMessage); err != nil {
			return err
		}
		return decode(into)
	}

	if err := c.take(requestCost + copies*stream.HeaderWireLength()); err != nil {
		return err
	}
	var prefix [5]byte // a flag for compression, and the size
	if err := stream.ReadMessageHeader(prefix[:]); err != nil {
		return err
	}
	if prefix[0] != 0 {
		return status.Error(codes.Internal, "the message is compressed, and no grpc-encoding says how")
	}
	size := int(binary.BigEndian.Uint32(prefix[1:]))
	if size > streamWindow {
		return c.receiveLarge(stream, size, message)
	}

	if err := c.take(copies * size); err != nil {
		return err
	}
	data, err := stream.Read(size)
	if err != nil {
		return err
	}
	defer data.Free()
	if undecoded, ok := message.(*emptypb.Empty); ok {
		// It has no fields, and so keeps the message as it came. Unmarshal would do that a field at a time.
		undecoded.ProtoReflect().SetUnknown(data.Materialize())
		return nil
	}
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	return proto.Unmarshal(whole.ReadOnlyData(), message)
}

func (c *call) receiveLarge(stream rawStream, size int, into proto.Message) error {
	piece := min(max(size/16, frameSize), maxPiece)
	buffers := streamWindow + copies*piece
	if err := c.take(buffers); err != nil {
		return err
	}
	defer c.refund(int64(buffers))
	source := bufio.NewReaderSize(&pieces{stream, c.conn, size}, piece)
	wire, err := withoutBody(source, size, func(n int) error { return c.take(copies * n) })
	if err != nil {
		return err
	}
	return proto.Unmarshal(wire, into)
}

// pieces reads what is left of a message.
type pieces struct {
	stream rawStream
	conn   *conn
	left   int
}

func (r *pieces) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	data, err := r.stream.Read(min(len(p), r.left))
	if err != nil {
		return 0, err
	}
	defer data.Free()
	r.conn.progress()
	r.left -= data.Len()
	return data.CopyTo(p), nil
}
