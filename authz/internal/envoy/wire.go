package envoy

import (
	"cmp"
	"unsafe"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// usualHeaders spares the map its growth for most requests.
const usualHeaders = 14

// readCheck decodes the few fields of a CheckRequest that a decision needs. Decoding all of it costs
// more than the decision does. The strings point into wire, which must never change, and whatever
// outlives the request must clone them.
func readCheck(wire []byte) (c Check, err error) {
	c.Header = make(map[string]string, usualHeaders)
	var rawHeaders *corev3.HeaderMap
	var seconds int64
	var nanos int32

	readHTTP := func(f wireField) {
		switch f.number {
		case 2:
			c.Method = f.text
		case 3:
			name, value := f.mapEntry(&err)
			c.Header[name] = value
		case 4:
			c.Target = f.text
		case 5:
			c.Host = f.text
		case 13:
			rawHeaders = cmp.Or(rawHeaders, new(corev3.HeaderMap))
			err = proto.UnmarshalOptions{Merge: true}.Unmarshal(f.bytes(), rawHeaders)
		}
	}
	readTime := func(number protowire.Number, value uint64) {
		switch number {
		case 1:
			seconds = int64(value)
		case 2:
			nanos = int32(value)
		}
	}
	readRequest := func(f wireField) {
		switch f.number {
		case 1:
			f.walk(&err, func(wireField) {}, readTime)
		case 2:
			f.each(&err, readHTTP)
		}
	}
	readAddress := func(f wireField) {
		switch f.number {
		case 1:
			f.only(&err, 2, func(f wireField) { c.Peer = f.text })
		case 2, 3: // other kinds of address, which replace that one
			c.Peer = ""
		}
	}
	readAttributes := func(f wireField) {
		switch f.number {
		case 1:
			f.only(&err, 1, func(address wireField) { address.each(&err, readAddress) })
		case 4:
			f.each(&err, readRequest)
		case 10:
			if name, value := f.mapEntry(&err); name == directionKey {
				c.Outbound = value == outbound
			}
		}
	}
	wireField{text: unsafe.String(unsafe.SliceData(wire), len(wire))}.only(&err, 1, func(f wireField) {
		f.each(&err, readAttributes)
	})
	c.Received = receivedAt(seconds, nanos)
	c.addRawHeaders(rawHeaders)
	return c, err
}

// wireField is a string or a message in protobuf's wire format.
type wireField struct {
	number protowire.Number
	text   string
}

func (m wireField) bytes() []byte { return unsafe.Slice(unsafe.StringData(m.text), len(m.text)) }

// mapEntry reads one entry of a map of strings.
func (m wireField) mapEntry(err *error) (key, value string) {
	m.each(err, func(f wireField) {
		switch f.number {
		case 1:
			key = f.text
		case 2:
			value = f.text
		}
	})
	return key, value
}

// only is each for the fields with one number.
func (m wireField) only(err *error, number protowire.Number, visit func(wireField)) {
	m.each(err, func(f wireField) {
		if f.number == number {
			visit(f)
		}
	})
}

// each is walk for a message whose integers are not needed.
func (m wireField) each(err *error, visit func(wireField)) {
	m.walk(err, visit, func(protowire.Number, uint64) {})
}

// walk visits the strings and messages inside a message, and its integers. It stops once *err is set.
func (m wireField) walk(err *error, visit func(wireField), visitInteger func(protowire.Number, uint64)) {
	for rest := m.bytes(); len(rest) > 0 && *err == nil; {
		number, kind, size := protowire.ConsumeTag(rest)
		if size < 0 {
			*err = protowire.ParseError(size)
			return
		}
		switch rest = rest[size:]; kind {
		case protowire.BytesType:
			var value []byte
			if value, size = protowire.ConsumeBytes(rest); size >= 0 {
				visit(wireField{number, unsafe.String(unsafe.SliceData(value), len(value))})
			}
		case protowire.VarintType:
			var value uint64
			if value, size = protowire.ConsumeVarint(rest); size >= 0 {
				visitInteger(number, value)
			}
		default:
			size = protowire.ConsumeFieldValue(number, kind, rest)
		}
		if size < 0 {
			*err = protowire.ParseError(size)
			return
		}
		rest = rest[size:]
	}
}
