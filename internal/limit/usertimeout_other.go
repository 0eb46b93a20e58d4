//go:build !linux

package limit

import "net"

// setUserTimeout does nothing, as only Linux has TCP_USER_TIMEOUT.
func setUserTimeout(net.Conn) {}
