package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
)

// answer is what came back through the gateway. No body is kept, as an application may echo its token.
type answer struct {
	status int
	// code is set if the bridge answered.
	code     string
	location *url.URL
	// gatewayDenial is Envoy's answer to a Check that failed: 403, no body, and no sign of an upstream.
	gatewayDenial bool
	// noRule is Envoy's own 404, for a host or path that it has no rule for.
	noRule bool
}

func (a answer) String() string {
	if a.gatewayDenial {
		return "403 with no body"
	}
	return strings.TrimSpace(fmt.Sprintf("%d %.40s", a.status, cmp.Or(a.code, http.StatusText(a.status))))
}

func (d *doctor) get(ctx context.Context, target *url.URL, header http.Header) (answer, error) {
	return d.send(ctx, http.Request{Method: http.MethodGet, URL: target, Host: d.host(), Header: header})
}

// send makes one round trip and follows nothing. Each has its own connection, so that a balancer which
// works by connection shows every replica.
func (d *doctor) send(ctx context.Context, r http.Request) (answer, error) {
	req := r.Clone(ctx)
	if req.Header == nil {
		req.Header = http.Header{}
	}
	req.Header.Set("User-Agent", "authzbridge-doctor")
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{RootCAs: d.Roots, ServerName: (&url.URL{Host: req.Host}).Hostname()},
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()

	a := answer{status: resp.StatusCode, code: resp.Header.Get(authz.CodeHeader)}
	a.location, _ = resp.Location() // nil if there is none
	notFound := a.status == http.StatusNotFound || resp.Header.Get("Grpc-Status") == "12"
	denied, unknown := a.status == http.StatusForbidden, notFound && strings.HasSuffix(resp.Header.Get("Server"), "envoy")
	if (denied || unknown) && a.code == "" && resp.Header.Get("X-Envoy-Upstream-Service-Time") == "" {
		n, _ := io.CopyN(io.Discard, resp.Body, 1) // EOF is the case looked for
		a.gatewayDenial, a.noRule = denied && n == 0, unknown && n == 0
	}
	return a, nil
}

func (d *doctor) host() string { return cmp.Or(d.Host, d.URL.Host) }

// within returns target as an address at the gateway, or nil if it is on another origin.
func (d *doctor) within(target *url.URL) *url.URL {
	if target == nil || target.Scheme != d.URL.Scheme || target.User != nil ||
		!strings.EqualFold(target.Host, d.URL.Host) && !strings.EqualFold(target.Host, d.host()) {
		return nil
	}
	local := *target
	local.Host = d.URL.Host
	return &local
}

// describe leaves the query out, since that holds a ticket or the caller's own secrets.
func (d *doctor) describe(target *url.URL) string { return "GET " + d.host() + pathOf(target) }

func pathOf(u *url.URL) string { return cmp.Or(u.EscapedPath(), "/") }
