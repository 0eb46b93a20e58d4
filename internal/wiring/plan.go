package wiring

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/header"
	"github.com/authzbridge/authzbridge/internal/config"
)

// defaultBudget is the time that Envoy gives a gRPC Check unless it is told otherwise.
const defaultBudget = 200 * time.Millisecond

// plan is what a template prints.
type plan struct {
	Options
	Budget time.Duration
	// Check, Hold and Public are the bridge's listeners. One that the mode does not use is zero.
	Check, Hold, Public address
	// Backend is the application, and GRPCBackend is zero unless it takes gRPC on a port of its own.
	Backend, GRPCBackend address
	// Copied lists the headers of the bridge's answer, for a gateway that cannot copy them all.
	Copied []string

	process
	outbound
	kubernetes

	outline  *config.Outline
	warnings []string
}

func (p *plan) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// refuseForeignFlags keeps a flag from being ignored unseen.
func (p *plan) refuseForeignFlags() error {
	onKubernetes := []string{"cilium", "envoy-gateway", "istio"}
	var errs []error
	for _, f := range []struct {
		name     string
		given    bool
		gateways []string
	}{
		{"listen", p.Listen != "", []string{"envoy", "caddy", "nginx"}},
		{"admin", p.Admin != "", []string{"envoy"}},
		{"outbound", p.Outbound != "", []string{"envoy"}},
		{"upstream", len(p.Upstreams) > 0, []string{"envoy"}},
		{"parent", p.Parent != "", onKubernetes},
		{"host", len(p.Hosts) > 0, onKubernetes},
		{"app-http2", p.AppHTTP2, []string{"cilium"}},
		{"parent-port", len(p.ParentPorts) > 0, []string{"istio"}},
		{"mesh-config", p.MeshConfig, []string{"istio"}},
	} {
		if f.given && !slices.Contains(f.gateways, p.Gateway) {
			errs = append(errs, fmt.Errorf("--%s does not apply to %s; remove it", f.name, p.Gateway))
		}
	}
	return errors.Join(errs...)
}

// locate finds the application, and the listeners that the mode uses. host, if set, replaces theirs.
func (p *plan) locate(host, app string) error {
	var errs [4]error
	if p.Backend, errs[0] = parseAddress("--app", app); p.AppGRPCPort != 0 {
		p.GRPCBackend = address{Host: p.Backend.Host, Port: p.AppGRPCPort}
	}
	listen := p.outline.Listen
	p.Public, errs[1] = p.listener(listen.Public, host)
	if p.Mode != holdMode {
		p.Check, errs[2] = p.listener(listen.GRPC, host)
	}
	if p.Mode != grpcMode {
		if listen.HTTP.Address == "" {
			listen.HTTP.Address = ":9002"
			p.warn("listen.http is off; set it to :9002, or give the chart mode: %s", p.Mode)
		}
		p.Hold, errs[3] = p.listener(listen.HTTP, host)
	}
	return errors.Join(errs[:]...)
}

func (p *plan) listener(l config.Listener, host string) (address, error) {
	switch {
	case l.TLS != nil && p.Gateway == "cilium":
		return address{}, fmt.Errorf("%s.tls: the wiring for Cilium calls the bridge in plain text; remove it, and turn on Cilium's WireGuard or IPsec encryption", l.Key)
	case l.TLS != nil:
		p.warn("%s has tls, and the output calls it in plain text; add the gateway's TLS settings for that backend", l.Key)
	}
	if l.Network == "unix" {
		return socketAddress(l.Key, l.Address)
	}
	a, err := parseAddress(l.Key, l.Address)
	if host != "" {
		a.Host = host
	}
	return a.dialable(), err
}

func (p *plan) listCopied() error {
	p.Copied = append(p.outline.Routes.GuardedHeaders(p.Hosts...), "cookie")
	slices.Sort(p.Copied)
	spelled := map[string]string{}
	for _, name := range p.Copied {
		if !header.Only(name, "-_") {
			return fmt.Errorf("routes: %s cannot copy the header %q; use only letters, digits and dashes", p.Gateway, name)
		}
		dashed := strings.ReplaceAll(name, "_", "-")
		if other := spelled[dashed]; other != "" {
			return fmt.Errorf("routes: the headers %s and %s differ only in - and _; use one spelling", other, name)
		}
		spelled[dashed] = name
	}
	return nil
}

// refuseSockets is for a gateway that can reach the bridge only over TCP.
func (p *plan) refuseSockets() error {
	if p.Check.Socket+p.Hold.Socket+p.Public.Socket != "" {
		return fmt.Errorf("listen: %s cannot reach a Unix socket; use an address such as :8080", p.Gateway)
	}
	return nil
}
