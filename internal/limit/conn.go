package limit

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
)

const (
	// freeHeaderBytes are part of a connection's own cost, and never a reason to close it.
	freeHeaderBytes = 4 << 10
	// fieldCost is what a header field takes besides its text.
	fieldCost = 128
	// maxMultiplexedBytes is the most that HTTP/2 holds for unfinished headers, of which a connection has
	// one set at a time. The rest of what it reads is bodies.
	maxMultiplexedBytes = 256 << 10
)

// conn is a connection in a pool.
type conn struct {
	net.Conn
	pool  *Pool
	index int // in pool.conns, under pool.mu; negative once closed
	from  *listener

	// active is when a request last began to arrive, made progress or ended.
	active            atomic.Int64
	used, multiplexed atomic.Bool
	// inBody is set while what an HTTP/1 connection reads is a body, and so not headers.
	inBody atomic.Bool
	// serving counts the requests under way, and arriving those that are half-sent Checks.
	serving, arriving atomic.Int32

	mu          sync.Mutex // orders the changes of headerBytes
	closed      bool
	headerBytes atomic.Int64
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.from.countReads && n > 0 && !c.inBody.Load() {
		c.addHeaderBytes(copies*n + fieldCost*bytes.Count(p[:n], []byte{'\n'}))
	}
	return n, err
}

// addHeaderBytes counts memory that is held for a request which has not begun.
func (c *conn) addHeaderBytes(n int) {
	held := c.headerBytes.Load()
	if held == 0 {
		c.active.Store(c.pool.now())
	}
	if held += int64(n); c.multiplexed.Load() {
		held = min(held, maxMultiplexedBytes)
	}
	c.setHeaderBytes(held)
	for c.pool.headerBytes.Load() > c.pool.maxHeaderBytes {
		if !c.pool.closeOldestHeaders() {
			return
		}
	}
}

func (c *conn) setHeaderBytes(n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		n = 0
	}
	if change := max(n, freeHeaderBytes) - max(c.headerBytes.Swap(n), freeHeaderBytes); change != 0 {
		c.pool.headerBytes.Add(change)
	}
}

// progress notes that a request has taken what was read.
func (c *conn) progress() {
	c.active.Store(c.pool.now())
	c.setHeaderBytes(0)
}

func (c *conn) beginRequest() {
	c.used.Store(true)
	c.serving.Add(1)
	c.progress()
}

func (c *conn) endRequest() {
	c.progress()
	c.serving.Add(-1)
}

// CloseWrite lets net/http end an answer without resetting a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.close()
	return nil
}

// close reports whether c was open.
func (c *conn) close() bool {
	if !c.pool.remove(c) {
		return false
	}
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.setHeaderBytes(0)
	c.Conn.Close()
	c.from.restock()
	return true
}
