package client

import (
	"net/netip"
	"testing"
)

func TestTheAddressIsOneThatAProxyVouchesFor(t *testing.T) {
	for _, c := range []struct {
		name, peer, forwardedFor string
		proxies                  int
		want                     string
	}{
		{"the peer, whatever the client says", "192.0.2.1", "203.0.113.9", 0, "192.0.2.1"},
		{"the last entry, with no peer", "", "203.0.113.9, 192.0.2.1", 0, "192.0.2.1"},
		{"behind a proxy, with the peer added", "192.0.2.1", "203.0.113.9,198.51.100.7,192.0.2.1", 1, "198.51.100.7"},
		{"behind a proxy, with the peer not added", "192.0.2.1", "203.0.113.9, 198.51.100.7", 1, "198.51.100.7"},
		{"behind a proxy on the same host", "127.0.0.1", "203.0.113.9, 198.51.100.7,192.0.2.50", 1, "198.51.100.7"},
		{"behind two, with a port", "", "198.51.100.7:4711, 192.0.2.2, 192.0.2.1", 2, "198.51.100.7"},
		{"past the proxies", "192.0.2.1", "203.0.113.9, 192.0.2.1", 2, "192.0.2.1"},
		{"an entry that is no address", "192.0.2.1", "203.0.113.9, unknown", 1, "192.0.2.1"},
		{"IPv6 by its network", "2001:db8:1:2:3:4:5:6", "", 0, "2001:db8:1:2::"},
		{"IPv4 in IPv6", "::ffff:192.0.2.1", "", 0, "192.0.2.1"},
		{"none", "", "", 1, "invalid IP"},
	} {
		if got := Address(c.peer, c.forwardedFor, c.proxies).String(); got != c.want {
			t.Errorf("%s: want %s, got %s", c.name, c.want, got)
		}
	}
}

func FuzzAClientCannotChooseItsAddress(f *testing.F) {
	f.Add("203.0.113.9")
	f.Add("192.0.2.1,,[::1]:80")
	f.Fuzz(func(t *testing.T, forged string) {
		const client, proxy = "198.51.100.7", "192.0.2.1"
		for _, got := range []netip.Addr{
			Address(client, forged, 0), Address("", forged+","+client, 0),
			Address(proxy, forged+", "+client, 1), Address("", forged+", "+client+", "+proxy, 1),
		} {
			if got.String() != client {
				t.Errorf("got %s", got)
			}
		}
	})
}
