package authz

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/authzbridge/authzbridge/exchange"
)

// CodeHeader repeats a reply's code for clients that see no body, such as HEAD and gRPC callers.
const CodeHeader = "Authzbridge-Code"

// Reply is a response that the bridge sends in place of the application's.
type Reply struct {
	Status int
	// Code is stable, and Detail is a sentence for the client.
	Code, Detail string
	// Cause is for the log only.
	Cause  string
	Header http.Header
	// Body replaces the problem document that is otherwise made from Code and Detail.
	Body []byte
	// Retry is where a person can start again, if reloading the page would not help.
	Retry string

	// failure is the provider's error that led to the reply, if one did.
	failure *exchange.Error
	// documentURL is where the public handler serves the body of a 200 reply.
	documentURL string
	// retryable says that the provider is unavailable, so that trying again may help. notSent says that
	// nothing reached it, and retryAfter is how long it has asked to be left alone.
	retryable, notSent bool
	retryAfter         time.Duration
}

// With returns the reply with one more header field.
func (p Reply) With(name, value string) Reply {
	if p.Header = p.Header.Clone(); p.Header == nil {
		p.Header = http.Header{}
	}
	p.Header.Add(name, value)
	return p
}

// Because returns the reply with a cause for the log.
func (p Reply) Because(cause string) Reply {
	p.Cause = cause
	return p
}

// Failure returns the error that [ProviderFailure] made the reply of, or nil.
func (p Reply) Failure() *exchange.Error { return p.failure }

// redirectToDocument replaces a 200 reply, for a protocol in which 200 would allow the request.
func (p Reply) redirectToDocument() Reply {
	p.Status = http.StatusTemporaryRedirect
	return p.With("Location", p.documentURL)
}

// problem is an RFC 9457 document. Its type is "about:blank", and so left out.
type problem struct {
	Title     string `json:"title"`
	Status    int    `json:"status"`
	Code      string `json:"code"`
	Detail    string `json:"detail"`
	RequestID string `json:"requestId"`
}

// render returns the headers and body that carry a denial to the client of r.
func (d *Decision) render(routes *Table, r *Request) (http.Header, []byte) {
	p := d.Reply
	header := http.Header{
		"Cache-Control":          {"no-store"},
		"X-Content-Type-Options": {"nosniff"},
		CodeHeader:               {p.Code},
	}
	maps.Copy(header, p.Header)
	maps.Copy(header, d.CORS)
	if p.Status == http.StatusServiceUnavailable || p.Status == http.StatusTooManyRequests {
		header.Set("Retry-After", strconv.Itoa(max(int(math.Ceil(p.retryAfter.Seconds())), 1)))
		if r.isGRPC() {
			header.Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(max(p.retryAfter.Milliseconds(), 250), 10))
		}
	}

	switch {
	case p.Body != nil || p.Status == http.StatusNoContent:
		return header, p.Body
	case r.IsNavigation():
		return header, d.page(routes, r).Render(header)
	}
	header.Set("Content-Type", "application/problem+json")
	body, _ := json.Marshal(problem{http.StatusText(p.Status), p.Status, p.Code, p.Detail, r.ID()}) // plain fields cannot fail
	return header, append(body, '\n')
}
