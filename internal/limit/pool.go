package limit

import (
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// longIdle is how long a connection may go unused before it is the first to be closed.
	longIdle = time.Minute
	// firstRequestGrace is the time that a new connection has for its handshake and first request.
	firstRequestGrace = 2 * time.Second
	// stalledCheck is how long a half-sent Check may keep its memory from others who need it.
	stalledCheck = time.Second
)

// Pool bounds the connections of some listeners, and the memory of their unfinished headers.
//
// A full pool closes its least useful connection to admit a new one. netutil.LimitListener would stop
// accepting, which lets idle connections shut out all others.
type Pool struct {
	maxConns       int
	maxHeaderBytes int64
	hit            func(Name)
	began          time.Time
	headerBytes    atomic.Int64

	mu    sync.Mutex
	conns []*conn
}

// NewPool returns a pool that calls hit for each connection or request that a limit ends.
func NewPool(maxConns int, maxHeaderBytes int64, hit func(Name)) *Pool {
	return &Pool{maxConns: maxConns, maxHeaderBytes: maxHeaderBytes, hit: hit, began: time.Now()}
}

func (p *Pool) now() int64 { return int64(time.Since(p.began)) }

// admit returns nil if every connection is serving a request.
func (p *Pool) admit(raw net.Conn, from *listener) *conn {
	c := &conn{Conn: raw, pool: p, from: from}
	c.active.Store(p.now())
	for {
		p.mu.Lock()
		if c.index = len(p.conns); c.index < p.maxConns {
			p.conns = append(p.conns, c)
			p.mu.Unlock()
			return c
		}
		p.mu.Unlock()
		if !p.closeIdlest() {
			p.hit(Connections)
			return nil
		}
	}
}

// remove reports whether c was still in the pool.
func (p *Pool) remove(c *conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.index < 0 {
		return false
	}
	last := len(p.conns) - 1
	p.conns[c.index] = p.conns[last]
	p.conns[c.index].index = c.index
	p.conns[last], p.conns, c.index = nil, p.conns[:last], -1
	return true
}

// closeFirst closes the connection of the lowest rank among those that qualify, if there is one.
func (p *Pool) closeFirst(limit Name, rank func(*conn) (rank int64, qualifies bool)) bool {
	var first *conn
	lowest := int64(math.MaxInt64)
	p.mu.Lock()
	for _, c := range p.conns {
		if r, ok := rank(c); ok && r < lowest {
			first, lowest = c, r
		}
	}
	p.mu.Unlock()
	if first != nil && first.close() {
		p.hit(limit)
	}
	return first != nil
}

// sooner ranks a time before all that were not moved, and keeps the order among those that were.
func sooner(t int64) int64 { return t + math.MinInt64/2 }

// closeIdlest closes a connection that has long been idle, or else one that has never brought a request,
// or else the one idle for longest. New connections have no grace while they are a quarter of the pool,
// or a flood of silent ones would push out those in use.
func (p *Pool) closeIdlest() bool {
	now, flooded := p.now(), p.manyAreUnused()
	return p.closeFirst(Connections, func(c *conn) (int64, bool) {
		rank := c.active.Load()
		idle := time.Duration(now - rank)
		if idle > longIdle || !c.used.Load() && (flooded || idle > firstRequestGrace) {
			rank = sooner(rank)
		}
		return rank, c.serving.Load() == 0
	})
}

func (p *Pool) manyAreUnused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	unused := 0
	for _, c := range p.conns {
		if !c.used.Load() {
			unused++
		}
	}
	return unused > len(p.conns)/4
}

// closeOldestHeaders closes the connection whose headers have been unfinished for longest. One that
// is also serving requests goes last.
func (p *Pool) closeOldestHeaders() bool {
	return p.closeFirst(HeaderBytes, func(c *conn) (int64, bool) {
		rank := c.active.Load()
		if c.serving.Load() == 0 {
			rank = sooner(rank)
		}
		return rank, c.headerBytes.Load() > freeHeaderBytes
	})
}

// closeStalledChecks closes a connection that has stopped in the middle of a Check.
func (p *Pool) closeStalledChecks() bool {
	overdue := p.now() - int64(stalledCheck)
	return p.closeFirst(Requests, func(c *conn) (int64, bool) {
		rank := c.active.Load()
		return rank, c.arriving.Load() > 0 && rank < overdue
	})
}
