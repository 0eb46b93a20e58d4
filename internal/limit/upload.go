package limit

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// An upload holds one of the 1,024 requests that Envoy keeps open to all replicas together. So only
// maxSlowUploads at a time may bring less than minUploadBytes in an uploadInterval.
const (
	maxSlowUploads = 128
	minUploadBytes = 4 << 10
	uploadInterval = 500 * time.Millisecond
)

var errSlowUpload = errors.New("the upload is too slow for a server that has this many")

// upload is a request's body, which is watched from its first read.
type upload struct {
	io.ReadCloser
	control     *http.ResponseController
	conn        *conn
	slowUploads *atomic.Int64
	onEnd       func()

	begun, ended bool
	recent       atomic.Int64 // bytes in this interval
	cut          atomic.Bool

	mu    sync.Mutex
	timer *time.Timer // nil unless it is being watched
	slow  bool        // it is one of slowUploads
}

func (u *upload) Read(p []byte) (int, error) {
	if u.cut.Load() {
		return 0, errSlowUpload
	}
	if !u.begun {
		u.begun = true
		u.watch()
	}
	n, err := u.ReadCloser.Read(p)
	u.recent.Add(int64(n))
	u.conn.progress()
	if err != nil {
		u.stopWatching()
	}
	if err == io.EOF && !u.ended {
		u.ended = true
		u.onEnd()
	}
	return n, err
}

func (u *upload) watch() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.timer = time.AfterFunc(uploadInterval, u.judge)
}

func (u *upload) judge() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.timer == nil {
		return
	}
	if u.setSlow(u.recent.Swap(0) < minUploadBytes) {
		u.timer.Reset(uploadInterval)
		return
	}
	u.timer = nil
	u.conn.pool.hit(Uploads)
	u.cut.Store(true)
	_ = u.control.SetReadDeadline(time.Now()) // it ends the read under way, and net/http supports it
}

// setSlow takes or gives up a place among the slow uploads. It reports false if none was free.
func (u *upload) setSlow(slow bool) bool {
	switch {
	case slow == u.slow:
	case !slow:
		u.slowUploads.Add(-1)
	case u.slowUploads.Add(1) > maxSlowUploads:
		u.slowUploads.Add(-1)
		return false
	}
	u.slow = slow
	return true
}

func (u *upload) stopWatching() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.timer != nil {
		u.timer.Stop()
		u.timer = nil
		u.setSlow(false)
	}
}
