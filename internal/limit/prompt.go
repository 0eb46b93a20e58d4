package limit

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// An unread body that is here within bodyGrace, and under maxDiscard, does not cost its connection.
	bodyGrace  = 10 * time.Millisecond
	maxDiscard = 256 << 10
	// linger keeps a connection open after its last answer. Closing it under a client that is still
	// sending would reset it, and the client might never read the answer.
	linger = 500 * time.Millisecond
)

// promptWriter answers an HTTP/1 request without waiting for its body. Left alone, net/http reads the
// rest of a body before it sends the answer, for as long as the client likes.
type promptWriter struct {
	http.ResponseWriter
	request *http.Request
	body    *upload
	settled bool
}

func (w *promptWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *promptWriter) WriteHeader(status int) {
	w.settle()
	w.ResponseWriter.WriteHeader(status)
}

func (w *promptWriter) Write(p []byte) (int, error) {
	w.settle()
	return w.ResponseWriter.Write(p)
}

// settle either reaches the end of the body, or marks the connection to be closed.
func (w *promptWriter) settle() {
	if w.settled {
		return
	}
	w.settled = true
	w.body.stopWatching()
	if w.body.ended && !w.body.cut.Load() {
		w.body.conn.inBody.Store(false)
		return
	}

	control, r := w.body.control, w.request // net/http supports deadlines
	if !w.body.begun && r.ContentLength < maxDiscard && r.Header.Get("Expect") == "" {
		_ = control.SetReadDeadline(time.Now().Add(bodyGrace))
		if _, err := io.CopyN(io.Discard, r.Body, maxDiscard); errors.Is(err, io.EOF) {
			_ = control.SetReadDeadline(time.Time{})
			w.body.conn.inBody.Store(false)
			return
		}
	}
	w.Header().Set("Connection", "close")
	_ = control.SetReadDeadline(time.Now().Add(linger))
}
