package wiring

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// outbound is the part of a plan for the calls that a sidecar's application makes.
type outbound struct {
	OutboundListener address
	// Services is empty if no route is outbound.
	Services []service
}

// service is a host of the outbound routes, and where Envoy finds it.
type service struct {
	Host    string
	Address address
}

func (p *plan) planOutbound() error {
	addresses := map[string]string{}
	for _, route := range p.outline.Routes.Routes() {
		for _, host := range route.Hosts {
			if route.Outbound {
				addresses[host] = host + ":80"
			}
		}
	}
	for _, upstream := range p.Upstreams {
		host, address, _ := strings.Cut(upstream, "=")
		if host = strings.ToLower(host); addresses[host] == "" || address == "" {
			return fmt.Errorf("--upstream: write HOST=NAME:PORT, where HOST is that of an outbound route, and not %q", upstream)
		}
		addresses[host] = address
	}
	switch {
	case len(addresses) == 0 && p.Outbound != "":
		return errors.New("--outbound: no route has outbound: true")
	case len(addresses) == 0:
		return nil
	case p.Mode == holdMode:
		return errors.New("--mode: only a gRPC Check can tell the bridge that a call is outbound; use grpc or mixed")
	}

	for _, host := range slices.Sorted(maps.Keys(addresses)) {
		at, err := parseAddress("--upstream", addresses[host])
		if strings.Contains(host, "*") {
			err = fmt.Errorf("routes: Envoy needs an address for each outbound host, so %s cannot be a wildcard", host)
		}
		if err != nil {
			return err
		}
		p.Services = append(p.Services, service{host, at.dialable()})
	}

	var err error
	if p.OutboundListener, err = parseAddress("--outbound", cmp.Or(p.Outbound, "127.0.0.1:10001")); err != nil {
		return err
	}
	if ip, _ := netip.ParseAddr(p.OutboundListener.Host); !ip.IsLoopback() {
		return errors.New("--outbound: whoever reaches it calls as the application, so it must be on loopback, such as 127.0.0.1:10001")
	}
	return nil
}
