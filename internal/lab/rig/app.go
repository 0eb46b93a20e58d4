package rig

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// AppHeader is on every response of the application, and on nothing else.
const AppHeader = "Rig-App"

// App is the application behind the gateway. It answers each request with an Echo of it.
type App struct {
	Address string

	hits     atomic.Int64
	override atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// Echo is a request as the application received it.
type Echo struct {
	Method     string      `json:"method"`
	Host       string      `json:"host"`
	Target     string      `json:"target"`
	Proto      string      `json:"proto"`
	Header     http.Header `json:"header"`
	BodyLength int64       `json:"bodyLength"`
	BodySHA256 string      `json:"bodySha256"`
}

// Claim returns a claim of the bearer token that arrived. It is "" unless there was exactly one.
func (e *Echo) Claim(name string) string {
	values := e.Header.Values("Authorization")
	if len(values) != 1 {
		return ""
	}
	token, ok := strings.CutPrefix(values[0], "Bearer ")
	if !ok {
		return ""
	}
	return claims.Of(token).Text(name)
}

// Digest returns what Echo.BodySHA256 is for body.
func Digest(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

func (r *Rig) startApp() (*App, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	app := &App{Address: listener.Addr().String()}
	server := &http.Server{Handler: app, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	r.OnClose(func() { server.Close() })
	return app, nil
}

// Hits returns how many requests have arrived.
func (a *App) Hits() int { return int(a.hits.Load()) }

// Override has handle see each request first. It reports whether it has answered.
func (a *App) Override(handle func(http.ResponseWriter, *http.Request) bool) {
	a.override.Store(&handle)
}

func (a *App) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.hits.Add(1)
	w.Header().Set(AppHeader, "1")
	if handle := a.override.Load(); handle != nil && (*handle)(w, r) {
		return
	}

	digest := sha256.New()
	length, err := io.Copy(digest, r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(Echo{ // the client has gone
		Method: r.Method, Host: r.Host, Target: r.RequestURI, Proto: r.Proto, Header: r.Header,
		BodyLength: length, BodySHA256: hex.EncodeToString(digest.Sum(nil)),
	})
}
