package authz

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"

	"github.com/authzbridge/authzbridge/authz/internal/cors"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Request is what a gateway says about a client's request.
type Request struct {
	Method string
	// Host is the authority as it was sent, port included.
	Host string
	// Target is the raw path and query.
	Target string
	// Header has lower-case names. Repeated values are joined as Envoy joins them.
	Header map[string]string
	// Peer is the address that the gateway got the request from. If it is empty, the last entry of
	// X-Forwarded-For stands for it. Clients take turns at a busy provider by their address.
	Peer string
	// Outbound says that the request comes from the application that the gateway is a sidecar of. Only the
	// gateway's own configuration may decide that, and never anything that a client sends.
	Outbound bool

	id string
}

// NewRequest describes a request that an HTTP server has received.
func NewRequest(req *http.Request) *Request {
	r := &Request{Method: req.Method, Host: req.Host, Target: req.RequestURI, Header: make(map[string]string, len(req.Header))}
	for name, values := range req.Header {
		for _, value := range values {
			header.Add(r.Header, name, value)
		}
	}
	return r
}

// ID returns the gateway's request id, or makes one if that is absent or unfit for a log.
func (r *Request) ID() string {
	if r.id == "" {
		r.id = strings.Clone(r.Header["x-request-id"]) // spans and loaders keep it
		if r.id == "" || len(r.id) > 64 || !header.Only(r.id, "-_.:=") {
			r.id = rand.Text()
		}
	}
	return r.id
}

// IsNavigation reports whether a browser is loading a page for a person to see.
func (r *Request) IsNavigation() bool {
	wantsPage := strings.Contains(r.Header["accept"], "text/html")
	switch r.Header["sec-fetch-mode"] {
	case "navigate":
		return true
	case "same-origin": // a service worker passes a navigation on like this, and no fetch asks for the upgrade
		return wantsPage && r.Header["upgrade-insecure-requests"] == "1"
	case "": // browsers send no fetch metadata to plain-HTTP sites
		return wantsPage && r.Header["x-requested-with"] == ""
	}
	return false
}

// ReturnURL returns a reference to the request's own target that cannot leave its origin. It is
// relative, so that the scheme survives a TLS terminator.
func (r *Request) ReturnURL() string {
	if strings.HasPrefix(r.Target, "//") || strings.HasPrefix(r.Target, `/\`) {
		return "//" + r.Host + r.Target
	}
	return r.Target
}

func (r *Request) path() string {
	path, _, _ := strings.Cut(r.Target, "?")
	return path
}

func (r *Request) isGRPC() bool {
	return strings.HasPrefix(strings.ToLower(r.Header["content-type"]), "application/grpc")
}

// bodyLength returns the declared length of the body, which is 0 if none is declared. It reports
// false if the request may well have a body of some other length.
func (r *Request) bodyLength() (int64, bool) {
	declared, ok := r.Header["content-length"]
	if !ok {
		return 0, r.Method != http.MethodPost && r.Method != http.MethodPut && r.Method != http.MethodPatch
	}
	n, err := strconv.ParseInt(declared, 10, 64)
	return n, err == nil && n >= 0
}

// whyNoRedirect names what would keep the request from surviving a redirect, or returns "".
func (r *Request) whyNoRedirect() string {
	length, known := r.bodyLength()
	switch {
	case r.Outbound:
		return "an outbound call"
	case r.isGRPC():
		return "a gRPC call"
	case r.Header["upgrade"] != "" || r.Method == http.MethodConnect:
		return "an upgrade"
	case !known:
		return "a body of unknown length"
	case length > 64<<20:
		return "a body over 64 MiB"
	}
	return ""
}

func (r *Request) isPreflight() bool { return cors.PreflightMethod(r.Method, r.Header) != "" }

// routedMethod is the method that picks r's route: for a preflight, the one that it asks about.
func (r *Request) routedMethod() string {
	return cmp.Or(cors.PreflightMethod(r.Method, r.Header), r.Method)
}
