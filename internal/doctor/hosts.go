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

// probesOf returns the requests by which a gateway's rules can differ under one prefix. A write that got
// through should change nothing, so it has a made-up path, no body, and a condition that cannot hold.
func probesOf(prefix string) []probe {
	madeUp := strings.TrimSuffix(prefix, "/") + "/authzbridge.doctor/" + rand.Text()[:8]
	never := http.Header{"If-Match": {`"authzbridge-doctor"`}}
	return []probe{
		{"", http.MethodGet, prefix, nil},
		{"", http.MethodHead, prefix, nil},
		{"", http.MethodOptions, prefix, nil},
		{"WebSocket", http.MethodGet, prefix, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}},
		{"gRPC", http.MethodPost, madeUp, http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}},
		{"", http.MethodPost, madeUp, never},
		{"", http.MethodPut, madeUp, never},
		{"", http.MethodPatch, madeUp, never},
		{"", http.MethodDelete, madeUp, never},
	}
}

// checkHosts looks for a way past the bridge, with a step for each host that has a protected route.
// Every request goes to the address in URL, whatever its host.
func (d *doctor) checkHosts(ctx context.Context) {
	prefixes, public := map[string][]string{}, map[string]bool{}
	for _, route := range d.cfg.Authz.Routes.Routes() {
		if public[route.Name] = route.Public; !route.Public {
			for _, pattern := range route.Hosts {
				prefixes[pattern] = append(prefixes[pattern], route.PathPrefix)
			}
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(prefixes)) {
		host := strings.Replace(pattern, "*", "authzbridge-doctor", 1)
		if pattern == "*" {
			host = d.host()
		}
		var lists [][]probe
		for _, prefix := range slices.Compact(slices.Sorted(slices.Values(prefixes[pattern]))) {
			lists = append(lists, slices.DeleteFunc(probesOf(prefix), func(p probe) bool {
				return public[d.cfg.Authz.Routes.RouteOf(p.method, host, p.path)]
			}))
		}
		d.step(ctx, "Guarded", pattern, func(ctx context.Context, wait waitFunc) Finding {
			wait("the gateway to refuse each request with no token")
			return d.probeHost(ctx, host, lists)
		})
	}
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

// probePrefix describes the first request that got through, and the first that showed nothing. It stops
// at the former, so an application that is wide open is sent no write.
func (d *doctor) probePrefix(ctx context.Context, host string, list []probe) (open, untried string) {
	for _, p := range list {
		target := &url.URL{Scheme: d.URL.Scheme, Host: d.URL.Host}
		target.Path, _ = url.PathUnescape(p.path) // a route's prefix is valid
		target.RawPath = p.path
		switch a, err := d.send(ctx, http.Request{Method: p.method, URL: target, Host: host, Header: p.header}); {
		case err != nil:
			return "", fmt.Sprintf("%s: %s", p, diagnoseConnection(err).Detail)
		case a.gatewayDenial, a.noRule:
			if untried = cmp.Or(untried, fmt.Sprintf("%s: %s, from the gateway", p, a)); p.method == http.MethodGet {
				return "", untried
			}
		case a.code == "":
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
