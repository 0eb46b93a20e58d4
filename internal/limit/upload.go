package limit

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// An upload holds one of the 1,024 requests that Envoy keeps open to all replicas together. So while
// more than maxSlowUploads are being read, each must bring minUploadBytes in every uploadInterval.
const (
	maxSlowUploads = 128
	minUploadBytes = 4 << 10
	uploadInterval = 500 * time.Millisecond
)

var errSlowUpload = errors.New("the upload is too slow for a server that has this many")

// upload is a request's body, which is watched from its first read.
type upload struct {
	io.ReadCloser
	control *http.ResponseController
	conn    *conn
	all     *atomic.Int64
	onEnd   func()

	begun, ended bool
	recent       atomic.Int64 // bytes in this interval
	cut          atomic.Bool

	mu    sync.Mutex
	timer *time.Timer // nil unless it is being watched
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
	u.all.Add(1)
	u.timer = time.AfterFunc(uploadInterval, u.judge)
}

func (u *upload) judge() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.timer == nil {
		return
	}
	if u.recent.Swap(0) >= minUploadBytes || u.all.Load() <= maxSlowUploads {
		u.timer.Reset(uploadInterval)
		return
	}
	u.timer = nil
	u.all.Add(-1)
	u.conn.pool.hit(Uploads)
	u.cut.Store(true)
	_ = u.control.SetReadDeadline(time.Now()) // it ends the read under way, and net/http supports it
}

func (u *upload) stopWatching() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.timer != nil {
		u.timer.Stop()
		u.timer = nil
		u.all.Add(-1)
	}
}
