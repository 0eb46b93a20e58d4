package limit

import (
	"net"

	"golang.org/x/sys/unix"
)

// setUserTimeout ends a connection whose peer acknowledges nothing for 20 s. gRPC does that itself only
// for a connection that is not wrapped.
func setUserTimeout(c net.Conn) {
	const milliseconds = 20_000
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil { // it fails on a closed connection, as its first read will
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
	}
}
