package limit

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of a CheckRequest that lead to the client's body: attributes.request.http.body or raw_body.
const (
	attributesField, requestField, httpField protowire.Number = 1, 4, 2
	bodyField, rawBodyField                  protowire.Number = 11, 12
)

var (
	errMalformed = errors.New("the Check is not valid protobuf")
	errGroup     = errors.New("the Check has a protobuf group, which proto3 lacks")
)

// withoutBody reads a CheckRequest of size bytes, and returns it less the client's body, which no
// decision reads. It calls keep before it holds n more bytes, and stops if that fails.
func withoutBody(source *bufio.Reader, size int, keep func(n int) error) ([]byte, error) {
	t := trimmer{source: source, keep: keep}
	return t.message(size, []protowire.Number{attributesField, requestField, httpField})
}

type trimmer struct {
	source *bufio.Reader
	offset int
	keep   func(n int) error
}

func (t *trimmer) ReadByte() (byte, error) {
	t.offset++
	return t.source.ReadByte()
}

// message copies the fields up to the offset end. path leads from here to the message with the body.
func (t *trimmer) message(end int, path []protowire.Number) ([]byte, error) {
	var out []byte
	for t.offset < end {
		number, kind, size, err := t.field(end)
		if err != nil {
			return nil, err
		}
		isBytes := kind == protowire.BytesType
		if isBytes && len(path) == 0 && (number == bodyField || number == rawBodyField) {
			t.offset += size
			if _, err := t.source.Discard(size); err != nil {
				return nil, err
			}
			continue
		}

		if err := t.keep(2 * binary.MaxVarintLen32); err != nil { // the tag and the length
			return nil, err
		}
		var value []byte
		if isBytes && len(path) > 0 && number == path[0] {
			value, err = t.message(t.offset+size, path[1:])
		} else {
			value, err = t.bytes(size)
		}
		if err != nil {
			return nil, err
		}
		if out = protowire.AppendTag(out, number, kind); isBytes {
			out = protowire.AppendVarint(out, uint64(len(value)))
		}
		out = append(out, value...)
	}
	return out, nil
}

// field reads up to a field's value, and returns the size of that.
func (t *trimmer) field(end int) (number protowire.Number, kind protowire.Type, size int, err error) {
	tag, err := binary.ReadUvarint(t)
	if err != nil {
		return 0, 0, 0, err
	}
	var length uint64
	switch number, kind = protowire.DecodeTag(tag); kind {
	case protowire.BytesType:
		length, err = binary.ReadUvarint(t)
	case protowire.VarintType:
		next, _ := t.source.Peek(binary.MaxVarintLen64) // fewer are left at the end
		if length = uint64(slices.IndexFunc(next, func(b byte) bool { return b < 0x80 }) + 1); length == 0 {
			err = errMalformed
		}
	case protowire.Fixed32Type:
		length = 4
	case protowire.Fixed64Type:
		length = 8
	case protowire.StartGroupType:
		err = errGroup
	default:
		err = errMalformed
	}
	if err == nil && (!number.IsValid() || t.offset > end || length > uint64(end-t.offset)) {
		err = errMalformed
	}
	return number, kind, int(length), err
}

func (t *trimmer) bytes(n int) ([]byte, error) {
	if err := t.keep(n); err != nil {
		return nil, err
	}
	t.offset += n
	value := make([]byte, n)
	_, err := io.ReadFull(t.source, value)
	return value, err
}
