package limit

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

func checkWithBody(t testing.TB, size int) []byte {
	wire, err := proto.Marshal(&authv3.CheckRequest{Attributes: &authv3.AttributeContext{
		ContextExtensions: map[string]string{"after": "the body"},
		Request: &authv3.AttributeContext_Request{Time: &timestamppb.Timestamp{Seconds: 1}, Http: &authv3.AttributeContext_HttpRequest{
			Method: "POST", Headers: map[string]string{"a": "b"}, Size: int64(size), Body: "text", RawBody: make([]byte, size),
		}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

// trim allows the trimmer to keep room bytes.
func trim(wire []byte, room int) ([]byte, error) {
	return withoutBody(bufio.NewReaderSize(bytes.NewReader(wire), 16), len(wire), func(n int) error {
		if room -= n; room < 0 {
			return errNoRoom
		}
		return nil
	})
}

func TestOnlyWhatIsKeptOfACheckNeedsRoom(t *testing.T) {
	if _, err := trim(checkWithBody(t, 1<<20), 200); err != nil {
		t.Errorf("with room for all but the body: %v", err)
	}
	if _, err := trim(checkWithBody(t, 1<<20), 50); !errors.Is(err, errNoRoom) {
		t.Errorf("with too little room: %v", err)
	}
}

func FuzzACheckLosesItsBodyAndNothingElse(f *testing.F) {
	f.Add(checkWithBody(f, 300))
	f.Add(checkWithBody(f, 300)[:40])
	f.Add([]byte{0x0a, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01})
	f.Fuzz(func(t *testing.T, wire []byte) {
		trimmed, err := trim(wire, 1<<30)
		var want, got authv3.CheckRequest
		options := proto.UnmarshalOptions{DiscardUnknown: true}
		if options.Unmarshal(wire, &want) != nil {
			return
		}
		if h := want.GetAttributes().GetRequest().GetHttp(); h != nil {
			h.Body, h.RawBody = "", nil
		}
		if errors.Is(err, errGroup) {
			return
		}
		if err != nil || options.Unmarshal(trimmed, &got) != nil || !proto.Equal(&got, &want) {
			t.Errorf("got %v (error: %v), want %v", &got, err, &want)
		}
	})
}
