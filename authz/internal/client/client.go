// Package client works out a request's address in a way that its sender cannot choose.
package client

import (
	"net/netip"
	"strings"
)

// Address returns the address that the nearest proxies vouch for, with only the first 64 bits of an
// IPv6 one, or the zero address if there is none.
//
// peer is the gateway's view of its peer. It is empty if the protocol does not carry that, and the
// gateway must then have put it last in forwardedFor. proxies counts those in front of the gateway,
// each of which has added its own peer.
func Address(peer, forwardedFor string, proxies int) netip.Addr {
	rest, last := cutLast(forwardedFor)
	nearest := parse(peer)
	switch {
	case peer == "":
		nearest, forwardedFor = last, rest
	case nearest == last || nearest.IsLoopback(): // for a loopback peer, Envoy adds its own address
		forwardedFor = rest
	}

	address := nearest
	for range proxies {
		if forwardedFor, address = cutLast(forwardedFor); !address.IsValid() {
			address = nearest // it did not come through those proxies, so the client may have written the rest
			break
		}
	}
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

func cutLast(list string) (rest string, last netip.Addr) {
	comma := strings.LastIndexByte(list, ',')
	return list[:max(comma, 0)], parse(list[comma+1:])
}

// parse takes a port too, which some load balancers add.
func parse(text string) netip.Addr {
	text = strings.TrimSpace(text)
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text) // zero if it is neither
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
