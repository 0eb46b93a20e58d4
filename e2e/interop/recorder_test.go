package interop

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// arrival is a request that the application read to its end, and so would have acted on.
type arrival struct {
	method, target string
	protocol       protocol
	// account is the "sub" of the one exchanged token.
	account, digest string
}

// recorder is the application. It serves HTTP, gRPC, WebSockets, and files under /static/.
type recorder struct {
	files http.Handler

	mu       sync.Mutex
	arrivals []arrival
}

func newRecorder(dir string) *recorder { return &recorder{files: http.FileServer(http.Dir(dir))} }

func (rec *recorder) serve(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case strings.HasPrefix(r.URL.Path, "/static/"):
		rec.files.ServeHTTP(w, r)
	case !strings.HasPrefix(r.URL.Path, "/matrix.Cell/"):
		return false
	case strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"):
		rec.serveGRPC(w, r)
	case r.Header.Get("Upgrade") != "":
		rec.serveWebSocket(w, r)
	default:
		if body, err := io.ReadAll(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			rec.add(r, body)
		}
	}
	return true
}

// serveGRPC takes the bytes of all of a call's messages as its body.
func (rec *recorder) serveGRPC(w http.ResponseWriter, r *http.Request) {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(16<<20), grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error {
		for body := []byte(nil); ; {
			var message wrapperspb.BytesValue
			if err := call.RecvMsg(&message); errors.Is(err, io.EOF) {
				rec.add(r, body)
				return call.SendMsg(&emptypb.Empty{})
			} else if err != nil {
				return err
			}
			body = append(body, message.GetValue()...)
		}
	}))
	defer server.Stop()
	server.ServeHTTP(w, r)
}

// serveWebSocket echoes one message.
func (rec *recorder) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the client judges the echo
	rec.add(r, nil)
	if kind, message, err := conn.Read(r.Context()); err == nil && conn.Write(r.Context(), kind, message) == nil {
		_, _, _ = conn.Read(r.Context()) // until the client closes
	}
}

func (rec *recorder) add(r *http.Request, body []byte) {
	echo := rig.Echo{Header: r.Header}
	a := arrival{method: r.Method, target: r.RequestURI, protocol: protocol(r.Proto), account: echo.Claim("sub"), digest: rig.Digest(body)}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.arrivals = append(rec.arrivals, a)
}

// arrivalsAt goes by the path alone, so that a request with a damaged query is still found.
func (rec *recorder) arrivalsAt(target string) []arrival {
	path, _, _ := strings.Cut(target, "?")
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(rec.arrivals), func(a arrival) bool { return !strings.HasPrefix(a.target, path) })
}
