package envoy

import (
	"encoding/binary"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Response is a CheckResponse in protobuf's wire format. Building its tree of messages, for gRPC to
// encode, would cost more than the decision does.
type Response []byte

type headerField = struct{ Name, Value string }

// The numbers of the fields, by message.
const (
	responseStatus, responseDenied, responseOK, responseMetadata = 1, 2, 3, 4
	okHeaders, okHeadersToRemove, okResponseHeaders              = 2, 5, 6
	deniedStatus, deniedHeaders, deniedBody                      = 1, 2, 3
	optionHeader, optionAppend, optionAction                     = 1, 2, 3
	// These are the same in a header and in the entry of a map.
	pairKey, pairValue = 1, 2
	// onlyField is the code of a status, the value of a wrapper, and the fields of a Struct.
	onlyField   = 1
	stringValue = 3
)

// Allow lets the request through with its headers changed, and adds onResponse to the application's
// response.
func Allow[F ~headerField](set []F, remove []string, onResponse http.Header) Response {
	size := 512 // for the removals, and any metadata
	for _, f := range set {
		size += len(headerField(f).Value) + 64
	}
	r := make(Response, 0, size).message(responseStatus, func(r Response) Response { return r })
	return r.message(responseOK, func(r Response) Response {
		for _, f := range set {
			r = r.header(okHeaders, headerField(f).Name, headerField(f).Value, false)
		}
		for _, name := range remove {
			r = r.text(okHeadersToRemove, name)
		}
		for name, values := range onResponse {
			r = r.header(okResponseHeaders, name, values[0], name == "Vary")
		}
		return r
	})
}

// Deny has Envoy send this response to the client. pending says that the verdict is not yet known.
func Deny(status int, fields http.Header, body []byte, pending bool) Response {
	// Never OK, not even for a redirect: Envoy would ignore the reply and let the request through.
	code := codes.PermissionDenied
	if status == http.StatusUnauthorized {
		code = codes.Unauthenticated
	} else if pending || status >= http.StatusInternalServerError {
		code = codes.Unavailable
	}
	r := make(Response, 0, len(body)+1024).wrapped(responseStatus, uint64(code))
	return r.message(responseDenied, func(r Response) Response {
		r = r.wrapped(deniedStatus, uint64(status)) //nolint:gosec // a status is positive
		for name, values := range fields {
			for _, value := range values {
				r = r.header(deniedHeaders, name, value, false)
			}
		}
		return r.text(deniedBody, string(body))
	})
}

// WithMetadata has Envoy keep facts about the request, for its access log and later filters. An empty
// one is left out. One with a control character is percent-encoded, as Envoy may write it to a log as it is.
func (r Response) WithMetadata(facts []headerField) Response {
	return r.message(responseMetadata, func(r Response) Response {
		for _, fact := range facts {
			value := fact.Value
			if value == "" {
				continue
			} else if strings.ContainsFunc(value, unicode.IsControl) {
				value = header.Escape(strings.ToValidUTF8(value, "!"))
			}
			r = r.message(onlyField, func(r Response) Response {
				return r.text(pairKey, fact.Name).message(pairValue, func(r Response) Response { return r.text(stringValue, value) })
			})
		}
		return r
	})
}

// header sets append in both ways, as some builds of Envoy join the old and new values if it is unset.
func (r Response) header(field protowire.Number, name, value string, add bool) Response {
	action := corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD
	if add {
		action = corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD
	}
	return r.message(field, func(r Response) Response {
		r = r.message(optionHeader, func(r Response) Response { return r.text(pairKey, strings.ToLower(name)).text(pairValue, value) })
		r = r.wrapped(optionAppend, protowire.EncodeBool(add)) // deprecated, but the only one that ext_authz reads
		return r.number(optionAction, uint64(action))
	})
}

// text replaces invalid UTF-8, which would fail the whole response, as Envoy replaces it.
func (r Response) text(field protowire.Number, value string) Response {
	if !utf8.ValidString(value) { // far quicker than the replacement's own search
		value = strings.ToValidUTF8(value, "!")
	}
	return protowire.AppendString(protowire.AppendTag(r, field, protowire.BytesType), value)
}

func (r Response) number(field protowire.Number, value uint64) Response {
	return protowire.AppendVarint(protowire.AppendTag(r, field, protowire.VarintType), value)
}

// wrapped adds a message that holds only a number.
func (r Response) wrapped(field protowire.Number, value uint64) Response {
	return r.message(field, func(r Response) Response { return r.number(onlyField, value) })
}

// message adds the fields that fill appends, and then puts their length before them.
func (r Response) message(field protowire.Number, fill func(Response) Response) Response {
	r = protowire.AppendTag(r, field, protowire.BytesType)
	start := len(r)
	r = fill(r)
	var length [binary.MaxVarintLen32]byte
	return slices.Insert(r, start, protowire.AppendVarint(length[:0], uint64(len(r)-start))...) //nolint:gosec // it has only grown
}
