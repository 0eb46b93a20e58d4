package envoy

import (
	"unsafe"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// usualHeaders spares the map its growth for most requests.
const usualHeaders = 14

// readCheck decodes the few fields of a CheckRequest that a decision needs. Decoding all of it costs
// more than the decision does. The strings point into wire, which must never change, and whatever
// outlives the request must clone them.
func readCheck(wire []byte) (_ *authv3.AttributeContext_Request, peer, direction string, err error) {
	h := &authv3.AttributeContext_HttpRequest{Headers: make(map[string]string, usualHeaders)}
	r := &authv3.AttributeContext_Request{Time: &timestamppb.Timestamp{}, Http: h}
	merge := func(f wireField, into proto.Message) {
		if err == nil {
			err = proto.UnmarshalOptions{Merge: true}.Unmarshal(f.bytes, into)
		}
	}

	readHTTP := func(f wireField) {
		switch f.number {
		case 2:
			h.Method = f.text
		case 3:
			name, value := f.mapEntry(&err)
			h.Headers[name] = value
		case 4:
			h.Path = f.text
		case 5:
			h.Host = f.text
		case 13:
			if h.HeaderMap == nil {
				h.HeaderMap = new(corev3.HeaderMap)
			}
			merge(f, h.HeaderMap)
		}
	}
	readRequest := func(f wireField) {
		switch f.number {
		case 1:
			merge(f, r.Time)
		case 2:
			f.each(&err, readHTTP)
		}
	}
	readAddress := func(f wireField) {
		switch f.number {
		case 1:
			f.only(&err, 2, func(f wireField) { peer = f.text })
		case 2, 3: // other kinds of address, which replace that one
			peer = ""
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
				direction = value
			}
		}
	}
	wireField{bytes: wire, text: unsafe.String(unsafe.SliceData(wire), len(wire))}.only(&err, 1, func(f wireField) {
		f.each(&err, readAttributes)
	})
	return r, peer, direction, err
}

// wireField is a string or a message in protobuf's wire format. bytes and text are the same.
type wireField struct {
	number protowire.Number
	bytes  []byte
	text   string
}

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

// each visits the strings and messages inside a message, and skips its numbers. It stops once *err is set.
func (m wireField) each(err *error, visit func(wireField)) {
	for at := 0; at < len(m.bytes) && *err == nil; {
		number, kind, size := protowire.ConsumeTag(m.bytes[at:])
		var value []byte
		if size >= 0 {
			if at += size; kind == protowire.BytesType {
				value, size = protowire.ConsumeBytes(m.bytes[at:])
			} else {
				size = protowire.ConsumeFieldValue(number, kind, m.bytes[at:])
			}
		}
		if size < 0 {
			*err = protowire.ParseError(size)
			return
		}
		if at += size; kind == protowire.BytesType {
			visit(wireField{number, value, m.text[at-len(value) : at]})
		}
	}
}
