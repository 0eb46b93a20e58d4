package ticket

import (
	"io"
	"net/http"
	"time"
)

// drainIdle ends the wait for a client that declares a body but cannot send it again. drainTotal bounds
// a slow upload.
const (
	drainIdle  = 2 * time.Second
	drainTotal = 5 * time.Minute
)

// DrainBody reads and discards req's body, and reports whether it was as long as the original's. Only
// this catches a client that lost a streamed body at the redirect, and would return without it.
func (t Ticket) DrainBody(w http.ResponseWriter, req *http.Request) bool {
	length := t.BodyLength
	if req.ContentLength != length {
		return false
	}
	if length == 0 {
		return true
	}

	// Every server of net/http supports deadlines. After a failure one stays set, so that the server
	// reads no more of the body.
	control, end := http.NewResponseController(w), time.Now().Add(drainTotal)
	buf := make([]byte, min(length, 32<<10))
	for read := int64(0); ; {
		_ = control.SetReadDeadline(time.Now().Add(min(drainIdle, time.Until(end))))
		n, err := req.Body.Read(buf)
		read += int64(n)
		if err == io.EOF && read == length {
			_ = control.SetReadDeadline(time.Time{})
			return true
		}
		if err != nil {
			return false
		}
	}
}
