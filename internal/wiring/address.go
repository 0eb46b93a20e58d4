package wiring

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// address is a host and port, or else a Unix socket. It holds nothing that any of the files would
// read as syntax.
type address struct {
	Host   string
	Port   uint16
	Socket string
}

func parseAddress(key, text string) (address, error) {
	host, portText, err := net.SplitHostPort(text)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || port == 0 || host != "" && !isHost(host) {
		return address{}, fmt.Errorf("%s: %q is not HOST:PORT with a fixed port", key, text)
	}
	return address{Host: host, Port: uint16(port)}, nil
}

func socketAddress(key, path string) (address, error) {
	if !strings.HasPrefix(path, "/") || !header.Only(path, "/-_.") {
		return address{}, fmt.Errorf("%s: a gateway needs the socket's absolute path, with only letters, digits, dots, dashes and underscores in its names", key)
	}
	return address{Socket: path}, nil
}

func isHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.Zone() == "" || host != "" && header.Only(host, "-_.")
}

// dialable returns loopback for a listener on every interface.
func (a address) dialable() address {
	if ip, _ := netip.ParseAddr(a.Host); a.Host == "" || ip.IsUnspecified() {
		a.Host = "127.0.0.1"
	}
	return a
}

// IsSet reports whether a is not zero.
func (a address) IsSet() bool { return a != address{} }

// IsName reports whether a needs DNS.
func (a address) IsName() bool {
	_, err := netip.ParseAddr(a.Host)
	return a.Host != "" && err != nil
}

// String is HOST:PORT.
func (a address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }
