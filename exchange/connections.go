package exchange

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// maxConnectionAge bounds how long a connection that is kept warm can pin an old client certificate,
// or an address that DNS no longer gives.
const maxConnectionAge = time.Minute

func newHTTPClient(o *Options, errs *field.Errors) *http.Client {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if o.CA != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(o.CA) {
			errs.Add("tls.caFile", "holds no PEM certificate")
		}
	}
	if o.CertFile != "" || o.KeyFile != "" {
		config.ClientSessionCache = nil // a resumed session would go on presenting a rotated certificate
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			cert, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
			return &cert, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			errs.Add("tls.certFile", "certFile and keyFile must be a PEM certificate and its key: %v", err)
		}
	}
	return &http.Client{
		// A 307 would repost the subject token to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &connections{current: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: 2 * time.Second, KeepAlive: 15 * time.Second}).DialContext,
			TLSClientConfig:        config,
			TLSHandshakeTimeout:    5 * time.Second,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 2 * time.Second},
			MaxIdleConns:           o.Concurrency + warmConnections,
			MaxIdleConnsPerHost:    o.Concurrency + warmConnections,
			IdleConnTimeout:        25 * time.Second, // closed before the provider closes them; Kanidm may at 30 s
			MaxResponseHeaderBytes: 64 << 10,
		}},
	}
}

// connections gives connections a maximum age, which net/http has no setting for, by replacing the
// whole transport. Requests that are under way finish on the old one.
type connections struct {
	mu      sync.Mutex
	current *http.Transport
	expires time.Time
}

func (c *connections) RoundTrip(req *http.Request) (*http.Response, error) {
	return c.transport().RoundTrip(req)
}

// CloseIdleConnections is called by the method of [http.Client] that has its name.
func (c *connections) CloseIdleConnections() { c.transport().CloseIdleConnections() }

func (c *connections) transport() *http.Transport {
	c.mu.Lock()
	current, old := c.current, (*http.Transport)(nil)
	if now := time.Now(); !now.Before(c.expires) {
		old, current = current, current.Clone()
		c.current, c.expires = current, now.Add(maxConnectionAge)
	}
	c.mu.Unlock()
	if old != nil {
		old.CloseIdleConnections() // the busy ones close once they are idle too
	}
	return current
}
