package contract

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// longCall is over the 15 s that Envoy gives a route by default.
const longCall = 17 * time.Second

// serveApp is what the application does besides echoing. To a gRPC call or a WebSocket it says whom it
// takes the caller for.
func (g Gateway) serveApp(w http.ResponseWriter, r *http.Request) bool {
	caller := strings.Join(slices.Concat([]string{(&rig.Echo{Header: r.Header}).Claim("sub")}, r.Header["X-User"], r.Header["X-Team"]), " ")
	switch {
	case strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"):
		server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error {
			if err := call.RecvMsg(&emptypb.Empty{}); err != nil {
				return err
			}
			return call.SendMsg(wrapperspb.String(caller))
		}))
		defer server.Stop()
		server.ServeHTTP(w, r)
	case r.Header.Get("Upgrade") != "":
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(caller)) // the client judges it
			_ = conn.Close(websocket.StatusNormalClosure, "")
		}
	case r.Host == PageHost && r.URL.Path == "/":
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,">`) // the client has gone
	case r.URL.Path == "/long":
		select {
		case <-time.After(longCall):
		case <-r.Context().Done():
		}
		return false
	case g.Mode == ForwardAuth && r.Header.Get("Origin") != "" && r.URL.Path == "/orders":
		// With forward auth, this much of CORS is the application's job.
		w.Header().Set("Access-Control-Allow-Origin", g.Origin(PageHost))
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Allow-Headers", "authorization")
		return false
	default:
		return false
	}
	return true
}
