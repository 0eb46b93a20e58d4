package envoy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
)

func TestAResponseIsWhatTheGeneratedDecoderReads(t *testing.T) {
	long := strings.Repeat("t", 20_000) // its length takes three bytes
	const replaces = "append {} append_action: OVERWRITE_IF_EXISTS_OR_ADD"
	for text, wire := range map[string]Response{
		fmt.Sprintf(`status {} ok_response {headers {header {key: "a" value: %q} %s} headers_to_remove: ["b", "c"]
			response_headers_to_add {header {key: "vary" value: "Origin"} append {value: true}}}
			dynamic_metadata {fields {key: "subject" value {string_value: "a%%0A!"}}}`, long, replaces): Allow(
			[]headerField{{"A", long}}, []string{"b", "c"}, http.Header{"Vary": {"Origin"}},
		).WithMetadata([]headerField{{"subject", "a\n\xff"}, {"actor", ""}}),

		`status {code: 14} denied_response {status {code: Found} body: "wait!" headers {header {key: "location" value: "/!"} ` + replaces + `}}`: Deny(
			http.StatusFound, http.Header{"Location": {"/\xff"}}, []byte("wait\xff"), true),
	} {
		var got, want authv3.CheckResponse
		if err := prototext.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		if err := proto.Unmarshal(wire, &got); err != nil || !proto.Equal(&got, &want) {
			t.Errorf("got %.600s (%v)", got.String(), err)
		}
	}
}
