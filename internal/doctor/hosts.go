package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	probeWorkers = 8
	// maxListed bounds the requests that one finding names.
	maxListed = 8
)

// probe is a request with no credential, which the bridge has to refuse.
type probe struct {
	// kind is for the report, where the method does not say it all.
	kind, method, path string
	header             http.Header
}

func (p probe) String() string { return cmp.Or(p.kind, p.method) + " " + p.path }

// probesOf returns the requests by which a gateway's rules can differ under one prefix, reads first. A
// write that got through should change nothing, so it has a made-up path, no body, and a condition that
// cannot hold. methods are those that the prefix's routes list.
func probesOf(prefix string, methods []string) []probe {
	madeUp, never := strings.TrimSuffix(prefix, "/")+"/authzbridge.doctor/"+rand.Text()[:8], []string{`"authzbridge-doctor"`}
	probes := []probe{
		{"", http.MethodGet, prefix, nil},
		{"", http.MethodHead, prefix, nil},
		{"", http.MethodOptions, prefix, nil},
		{"WebSocket", http.MethodGet, prefix, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}},
	}
	for _, method := range append([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, methods...) {
		if !slices.ContainsFunc(probes, func(p probe) bool { return p.method == method }) {
			probes = append(probes, probe{"", method, madeUp, http.Header{"If-Match": never}})
		}
	}
	return append(probes, probe{"gRPC", http.MethodPost, madeUp, http.Header{"If-Match": never, "Content-Type": {"application/grpc"}, "Te": {"trailers"}}})
}

// checkHosts looks for a way past the bridge, with a step for each host that has a protected route.
// Every request goes to the address in URL, whatever its host.
func (d *doctor) checkHosts(ctx context.Context) {
	table := d.cfg.Authz.Routes
	methods, public := map[string]map[string][]string{}, map[string]bool{} // by host and prefix; by name
	for _, route := range table.Routes() {
		if public[route.Name] = route.Public; route.Public {
			continue
		}
		for _, pattern := range route.Hosts {
			if methods[pattern] == nil {
				methods[pattern] = map[string][]string{}
			}
			methods[pattern][route.PathPrefix] = append(methods[pattern][route.PathPrefix], route.Methods...)
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(methods)) {
		host := d.hostFor(pattern)
		var lists [][]probe
		for _, prefix := range slices.Sorted(maps.Keys(methods[pattern])) {
			isPublic := func(p probe) bool { return public[table.RouteOf(p.method, host, p.path)] }
			if list := slices.DeleteFunc(probesOf(prefix, methods[pattern][prefix]), isPublic); len(list) > 0 {
				lists = append(lists, list)
			}
		}
		d.step(ctx, "Guarded", pattern, func(ctx context.Context, wait waitFunc) Finding {
			wait("the gateway to refuse each request with no token")
			return d.probeHost(ctx, host, lists)
		})
	}
}

// hostFor returns a host that gets a pattern's routes. For "*" the URL's is best, as it has a certificate.
func (d *doctor) hostFor(pattern string) string {
	if pattern == "*" && slices.Contains(d.routeOfURL().Hosts, "*") {
		return d.host()
	}
	return strings.Replace(pattern, "*", "authzbridge-doctor", 1)
}

func (d *doctor) probeHost(ctx context.Context, host string, lists [][]probe) Finding {
	open, untried := make([]string, len(lists)), make([]string, len(lists))
	var workers errgroup.Group
	workers.SetLimit(probeWorkers)
	for i, list := range lists {
		workers.Go(func() error {
			open[i], untried[i] = d.probePrefix(ctx, host, list)
			return nil
		})
	}
	_ = workers.Wait() // none fails

	if detail := listed(open); detail != "" {
		return routeOpen(detail)
	}
	if detail := listed(untried); detail != "" {
		return hostUntried(detail)
	}
	return passed("the bridge refused all %d requests with no token", len(slices.Concat(lists...)))
}

// probePrefix describes the first request that got through, and stops there. If the gateway has no rule
// for any, it says that instead.
func (d *doctor) probePrefix(ctx context.Context, host string, list []probe) (open, untried string) {
	untried = fmt.Sprintf("%s: the gateway has no rule for it", list[0].path)
	for _, p := range list {
		target := &url.URL{Scheme: d.URL.Scheme, Host: d.URL.Host, RawPath: p.path}
		target.Path, _ = url.PathUnescape(p.path) // a route's prefix is valid
		switch a, err := d.send(ctx, http.Request{Method: p.method, URL: target, Host: host, Header: p.header}); {
		case err != nil:
			return "", fmt.Sprintf("%s: %s", p, diagnoseConnection(err).Detail)
		case a.code != "":
			untried = ""
		case a.noRule, a.gatewayDenial && p.header.Get("Upgrade") != "": // an Envoy without WebSockets refuses them so
		default:
			return fmt.Sprintf("%s: %s", p, a), ""
		}
	}
	return "", untried
}

func listed(lines []string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if more := len(lines) - maxListed; more > 0 {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
