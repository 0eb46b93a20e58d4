package loadtest

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/authzbridge/authzbridge/authz"
)

const (
	// maxConnections is well above the 1,024 requests that Envoy keeps open. Past it requests queue
	// here, and their latency shows it.
	maxConnections = 4096
	// maxRedirects is where Go's own client gives up.
	maxRedirects = 10
	// keptBytes is how much of a response is looked at.
	keptBytes = 64 << 10
)

type request struct {
	method, url string
	body        []byte
	token       *token
}

// client makes one request, follows the bridge's redirects, and says how it ended.
type client struct {
	http   *http.Client
	header http.Header
	// inspect judges a response that is neither the bridge's nor an empty 403.
	inspect func(r request, resp *http.Response, body []byte) verdict
}

func newClient(timeout time.Duration, header http.Header, inspect func(request, *http.Response, []byte) verdict) *client {
	transport := &http.Transport{MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, DisableCompression: true}
	return &client{&http.Client{Transport: transport, Timeout: timeout, CheckRedirect: followBridge}, header, inspect}
}

// followBridge follows only the bridge's redirects, and takes no token to another origin.
func followBridge(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if next.Response.Header.Get(authz.CodeHeader) == "" || len(via) >= maxRedirects ||
		next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

func (c *client) do(r request) (v verdict, redirects int) {
	req, err := http.NewRequest(r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return broken(err), 0
	}
	maps.Copy(req.Header, c.header)
	req.Host = c.header.Get("Host")
	req.Header.Set("Authorization", "Bearer "+r.token.value)
	resp, err := c.http.Do(req)
	if err != nil {
		return broken(err), 0
	}
	defer resp.Body.Close()
	for hop := resp.Request; hop.Response != nil; hop = hop.Response.Request {
		redirects++
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, keptBytes))
	if err == nil {
		_, err = io.Copy(io.Discard, resp.Body)
	}

	switch code := resp.Header.Get(authz.CodeHeader); {
	case err != nil:
		return broken(err), redirects
	case code != "":
		return denial(r.token, code, resp.StatusCode), redirects
	case resp.StatusCode == http.StatusForbidden && len(body) == 0 && resp.ContentLength <= 0:
		return verdict{outcome: dropped, reason: "empty 403"}, redirects
	case strings.HasPrefix(resp.Request.URL.Path, "/_bridge/"): // the gateway answered in the slow path's place
		return unexpectedStatus(resp), redirects
	case resp.Request.Method != req.Method || resp.Request.URL.RequestURI() != req.URL.RequestURI():
		return verdict{outcome: damaged, reason: "a redirect changed the method or URL"}, redirects
	}
	return c.inspect(r, resp, body), redirects
}

// denial judges an answer of the bridge's own. A bad token should be refused. A user's token may be
// good or bad, so a refusal is acceptable, but a failure to decide is not.
func denial(t *token, code string, status int) verdict {
	refused := status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
	return verdict{outcome: denied, reason: code, wrongly: t.account != "" || !refused}
}

func unexpectedStatus(resp *http.Response) verdict {
	return verdict{outcome: dropped, reason: fmt.Sprintf("status %d", resp.StatusCode)}
}

// broken names the error in fixed words, since its own text quotes the URL.
func broken(err error) verdict {
	reason := "connection broken"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		reason = "host not found"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason = "certificate not trusted"
	} else if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		reason = "timeout"
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		reason = "connection refused"
	} else if errors.Is(err, syscall.EMFILE) {
		reason = "the load generator ran out of files"
	}
	return verdict{outcome: dropped, reason: reason}
}
