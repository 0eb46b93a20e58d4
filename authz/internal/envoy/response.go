package envoy

import (
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Response is the answer to a Check.
type Response = authv3.CheckResponse

type headerField = struct{ Name, Value string }

// Allow lets the request through with its headers changed, and adds onResponse to the application's
// response.
func Allow[F ~headerField](set []F, remove []string, onResponse http.Header) *Response {
	ok := &authv3.OkHttpResponse{HeadersToRemove: remove}
	for _, f := range set {
		ok.Headers = append(ok.Headers, headerOption(headerField(f).Name, headerField(f).Value, false))
	}
	for name, values := range onResponse {
		ok.ResponseHeadersToAdd = append(ok.ResponseHeadersToAdd, headerOption(name, values[0], name == "Vary"))
	}
	return &Response{Status: &rpcstatus.Status{}, HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: ok}}
}

// Deny has Envoy send this response to the client. pending says that the verdict is not yet known.
func Deny(status int, fields http.Header, body []byte, pending bool) *Response {
	denied := &authv3.DeniedHttpResponse{Status: &typev3.HttpStatus{Code: typev3.StatusCode(status)}, Body: string(body)}
	for name, values := range fields {
		for _, value := range values {
			denied.Headers = append(denied.Headers, headerOption(name, value, false))
		}
	}
	// Never OK, not even for a redirect: Envoy would ignore the reply and let the request through.
	code := codes.PermissionDenied
	if status == http.StatusUnauthorized {
		code = codes.Unauthenticated
	} else if pending || status >= http.StatusInternalServerError {
		code = codes.Unavailable
	}
	return &Response{
		Status:       &rpcstatus.Status{Code: int32(code)},
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: denied},
	}
}

// SetMetadata has Envoy keep facts about the request, for its access log and later filters. An empty
// one is left out. One with a control character is percent-encoded, as Envoy may write it to a log as it is.
func SetMetadata(response *Response, facts []headerField) {
	fields := make(map[string]*structpb.Value, len(facts))
	for _, fact := range facts {
		value := strings.ToValidUTF8(fact.Value, "!")
		if strings.ContainsFunc(value, unicode.IsControl) {
			value = header.Escape(value)
		}
		if value != "" {
			fields[fact.Name] = structpb.NewStringValue(value)
		}
	}
	response.DynamicMetadata = &structpb.Struct{Fields: fields}
}

// headerOption sets append in both ways, as some builds of Envoy join the old and new values if it
// is unset. Invalid UTF-8, which would fail the whole response, is replaced as Envoy replaces it.
func headerOption(name, value string, add bool) *corev3.HeaderValueOption {
	action := corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD
	if add {
		action = corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD
	}
	if !utf8.ValidString(value) { // far quicker than the replacement's own search
		value = strings.ToValidUTF8(value, "!")
	}
	return &corev3.HeaderValueOption{
		Header:       &corev3.HeaderValue{Key: strings.ToLower(name), Value: value},
		Append:       wrapperspb.Bool(add), // deprecated, but the only one that ext_authz reads
		AppendAction: action,
	}
}
