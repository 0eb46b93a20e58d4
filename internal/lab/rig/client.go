package rig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// codeHeader is spelled out, as a client would have it.
const codeHeader = "Authzbridge-Code"

// Call is a request to the gateway. Only what differs from GET / need be set.
type Call struct {
	Method, Host string
	// Target is a path and query, or a whole URL for somewhere other than the gateway.
	Target string
	// Token is sent as a bearer token.
	Token  string
	Header http.Header
	Body   []byte
	// Chunked sends the body with no declared length.
	Chunked bool
	// Transport replaces the rig's own.
	Transport *http.Transport
	// NoFollow returns the first response, even a redirect.
	NoFollow bool
	Jar      http.CookieJar
}

// Hop is one round trip of a call.
type Hop struct {
	Method, Path string
	Status       int
	Code         string
	Time         time.Duration
}

// Result is how a call ended.
type Result struct {
	Err    error
	Status int
	Header http.Header
	Body   []byte
	// Code is the bridge's, if the bridge answered, and Echo the application's, if that did.
	Code string
	Echo *Echo
	Hops []Hop
}

func (r Result) String() string {
	if r.Err != nil {
		return fmt.Sprintf("%v after %+v", r.Err, r.Hops)
	}
	return fmt.Sprintf("%d %.300q after %+v", r.Status, r.Body, r.Hops)
}

func newTransport() *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}
}

// Do makes a call with Go's client, which follows redirects and sends its body again.
func (r *Rig) Do(call Call) (result Result) {
	url := cmp.Or(call.Target, "/")
	if url[0] == '/' {
		url = r.URL() + url
	}
	req, err := http.NewRequest(call.Method, url, bytes.NewReader(call.Body))
	if err != nil {
		return Result{Err: err}
	}
	if req.Host = call.Host; call.Chunked {
		req.ContentLength = -1
	}
	maps.Copy(req.Header, call.Header)
	if call.Token != "" {
		req.Header.Set("Authorization", "Bearer "+call.Token)
	}

	client := http.Client{Transport: hopRecorder{cmp.Or(call.Transport, r.transport), &result.Hops}, Jar: call.Jar, Timeout: 45 * time.Second}
	if call.NoFollow {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	resp, err := client.Do(req)
	if result.Err = err; err != nil {
		return result
	}
	defer resp.Body.Close()
	result.Status, result.Header, result.Code = resp.StatusCode, resp.Header, resp.Header.Get(codeHeader)
	result.Body, result.Err = io.ReadAll(resp.Body)
	if echo := new(Echo); resp.Header.Get(AppHeader) != "" && json.Unmarshal(result.Body, echo) == nil {
		result.Echo = echo
	}
	return result
}

type hopRecorder struct {
	next http.RoundTripper
	hops *[]Hop
}

func (h hopRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	started := time.Now()
	resp, err := h.next.RoundTrip(req)
	if err == nil {
		*h.hops = append(*h.hops, Hop{req.Method, req.URL.Path, resp.StatusCode, resp.Header.Get(codeHeader), time.Since(started)})
	}
	return resp, err
}

// get returns the body of a response of any status.
func get(url string) (string, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	resp, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}
