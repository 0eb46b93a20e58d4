package exchange

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// maxRetryAfter keeps one mistaken header from shutting the provider out for long.
const maxRetryAfter = 5 * time.Minute

// tokenRequest is one authenticated form POST.
type tokenRequest struct {
	form     url.Values
	clientID string
	auth     ClientAuth
	rules    errorRules
	// repeatable may be sent twice. precious may not, and cannot be had again, as a code or a refresh token cannot.
	repeatable, precious bool
}

func (c *Client) post(ctx context.Context, endpoint string, r tokenRequest) (httpReply, error) {
	if r.precious { // a probe first checks that the provider answers
		if err := c.probe(ctx, endpoint); err != nil {
			return httpReply{}, err
		}
	}
	for first := true; ; first = false {
		// Authenticated afresh for each try, as an assertion is good only once.
		basicSecret, err := c.authenticate(r, endpoint)
		if err != nil {
			return httpReply{}, err
		}
		header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
		if r.auth == AuthBasic {
			// RFC 6749 section 2.3.1 escapes both parts.
			(&http.Request{Header: header}).SetBasicAuth(url.QueryEscape(r.clientID), url.QueryEscape(basicSecret))
		}
		reply, err := c.roundTrip(ctx, http.MethodPost, endpoint, header, r.form.Encode())
		if err == nil {
			return reply, nil
		}
		if !first || !r.repeatable || !reply.staleConnection || ctx.Err() != nil {
			select {
			case c.connectionFailed <- struct{}{}:
			default:
			}
			return httpReply{}, err
		}
		c.http.CloseIdleConnections() // those that idled beside it are likely dead too
	}
}

type httpReply struct {
	status     int
	body       []byte
	retryAfter time.Duration
	// staleConnection reports that a reused connection broke before any reply.
	staleConnection bool
}

func (c *Client) roundTrip(ctx context.Context, method, endpoint string, header http.Header, body string) (httpReply, error) {
	var connected, reused, answered atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              func(string) { connected.Store(false) }, // net/http retries only what it never wrote
		GotConn:              func(info httptrace.GotConnInfo) { connected.Store(true); reused.Store(info.Reused) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, method, endpoint, strings.NewReader(body))
	if err != nil {
		return httpReply{}, unsent(Misconfigured, "the provider's address is not a URL")
	}
	if header != nil {
		req.Header = header
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "authzbridge")

	resp, err := c.http.Do(req)
	if err != nil {
		failure := transportError(req.URL.Host, cmp.Or(context.Cause(ctx), err), answered.Load())
		failure.Unspent = !connected.Load()
		return httpReply{staleConnection: reused.Load() && !answered.Load()}, failure
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	if err != nil {
		return httpReply{}, transportError(req.URL.Host, cmp.Or(context.Cause(ctx), err), true)
	}
	if len(data) > maxReplyBytes {
		return httpReply{}, &Error{Class: Unusable, Status: resp.StatusCode, Reason: "the reply is over 1 MiB; check tokenEndpoint or issuer"}
	}
	return httpReply{status: resp.StatusCode, body: data, retryAfter: retryAfter(resp.Header)}, nil
}

// retryAfter reads a number of seconds or a date (RFC 9110 section 10.2.3).
func retryAfter(header http.Header) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// transportError quotes err only if no reply had begun, since net/http quotes a malformed one.
func transportError(host string, err error, answered bool) *Error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Class: Misconfigured, Fault: fault.CertificateUntrusted, Reason: host + ": " + err.Error() + "; check tls.caFile"}
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Class: Unavailable, Reason: host + " did not answer in time"}
	case answered:
		return &Error{Class: Unavailable, Reason: host + " broke off or garbled its reply"}
	}
	return &Error{Class: Unavailable, Reason: host + ": " + err.Error()}
}
