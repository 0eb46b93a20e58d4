package limit

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// spareDescriptors is how many connections ListenWithSpares can accept in a process that has no
// descriptor left.
const spareDescriptors = 16

// Listen puts l's connections in the pool, for an HTTP server.
func (p *Pool) Listen(l net.Listener) net.Listener {
	return &listener{Listener: l, pool: p, countReads: true}
}

// ListenWithSpares is Listen with some descriptors set aside, so that probes are answered even when
// the process has run out.
func (p *Pool) ListenWithSpares(l net.Listener) net.Listener {
	spared := &listener{Listener: l, pool: p, countReads: true, wantSpares: spareDescriptors}
	spared.restock()
	return spared
}

type listener struct {
	net.Listener
	pool *Pool
	// countReads takes whatever is read for headers until a request begins, as net/http does not tell.
	countReads bool

	mu         sync.Mutex
	wantSpares int
	spares     []*os.File
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			// This fails even when nobody is waiting, and a descriptor freed too early would go elsewhere.
			if !l.hasCaller() || l.spendSpare() || l.pool.closeIdlest() {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if c := l.pool.admit(raw, l); c != nil {
			return c, nil
		}
		raw.Close()
	}
}

// hasCaller waits a moment for a connection, without accepting it. If it cannot tell, it says yes.
func (l *listener) hasCaller() bool {
	socket, ok := l.Listener.(syscall.Conn)
	if !ok {
		return true
	}
	waiting := true
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails on a closed listener, which Accept then reports
			const milliseconds = 100
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, milliseconds)
			waiting = n > 0 || err != nil && !errors.Is(err, unix.EINTR)
		})
	}
	return waiting
}

func (l *listener) spendSpare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spares) == 0 {
		return false
	}
	l.spares[0].Close()
	l.spares = l.spares[1:]
	return true
}

// restock takes back the descriptors that were spent.
func (l *listener) restock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.spares) < l.wantSpares {
		spare, err := os.Open(os.DevNull)
		if err != nil {
			return
		}
		l.spares = append(l.spares, spare)
	}
}

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, spare := range l.spares {
		spare.Close()
	}
	l.spares, l.wantSpares = nil, 0
	return l.Listener.Close()
}
