package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

const (
	// maxTimeout is the time that a request gets once it is sent. It is below the 9 s of hold mode.
	maxTimeout = 8 * time.Second
	// maxBackloggedTimeout replaces it while the provider is slowly answering the requests before it.
	maxBackloggedTimeout = 24 * time.Second
)

// ConfigError is one bad setting: Path is its key in the configuration file, and Message says how to
// mend it. [errors.As] finds a *ConfigError in the errors of [New], [Client.Target] and
// [Client.Verifier]. Such an error lists every bad setting, through Unwrap() []error.
type ConfigError = field.Error

// Options describe one provider. Errors name them by their configuration keys.
type Options struct {
	// Preset names the provider's rules. The default is "generic".
	Preset string

	// Issuer turns on discovery.
	Issuer string
	// DiscoveryURL is the whole address of the discovery document, if that is not under Issuer.
	DiscoveryURL string
	// Each endpoint that is set overrides what discovery finds.
	TokenEndpoint, AuthorizationEndpoint, UserInfoEndpoint string
	RevocationEndpoint, EndSessionEndpoint, JWKSURL        string
	// KeysOnly is for a provider whose tokens are only verified. It needs no token endpoint, and with
	// JWKSURL no discovery.
	KeysOnly bool
	// AllowInsecureHTTP permits plain HTTP to hosts other than loopback.
	AllowInsecureHTTP bool
	// CA is PEM that replaces the system's roots.
	CA []byte

	ClientID string
	// ClientAuth is inferred from the credentials below unless set.
	ClientAuth   ClientAuth
	ClientSecret Secret
	// PrivateKey is PEM that signs client assertions, and KeyID their "kid".
	PrivateKey Secret
	KeyID      string
	// Certificate is PEM for PrivateKey, which may hold it itself. It gives the assertions an "x5t".
	Certificate Secret
	// AssertionAudience is their "aud". The default is the preset's, mostly the token endpoint.
	AssertionAudience string
	// ClientAssertion is a ready-made one, such as a projected service account token.
	ClientAssertion Secret
	// ClientAssertionType is "jwt-bearer", the default, or "jwt-spiffe", or a URI.
	ClientAssertionType string
	// CertFile and KeyFile are the TLS client certificate, read at each handshake.
	CertFile, KeyFile string

	// Actor, if set, supplies an actor token with each exchange.
	Actor *Actor
	// Params are added to each exchange.
	Params url.Values
	// Errors override the preset's class for the OAuth error codes that they name.
	Errors map[string]Class

	// Concurrency limits the requests under way, and Queue those waiting. Zero takes the preset's.
	Concurrency, Queue int
	// Timeout, if set, bounds all that is done for a request: its time in the queue, and any retries.
	// The maximum is 8 s. Without it, a request has 8 s from when it is sent.
	Timeout time.Duration
}

func (o *Options) applyDefaults(p preset) {
	o.Concurrency = cmp.Or(o.Concurrency, p.concurrency, 64)
	o.Queue = cmp.Or(o.Queue, 1024)
	if o.Issuer == "" {
		o.TokenEndpoint = cmp.Or(o.TokenEndpoint, p.tokenEndpoint)
		if base, ok := strings.CutSuffix(o.TokenEndpoint, "/token"); ok && p.authorizeBesideToken {
			o.AuthorizationEndpoint = cmp.Or(o.AuthorizationEndpoint, base+"/authorize")
		}
	}
	o.ClientAuth = cmp.Or(o.ClientAuth, o.inferClientAuth(p))
}

func (o *Options) validate(errs *field.Errors) {
	o.validateEndpoints(errs)
	if o.Concurrency < 0 {
		errs.Add("concurrency", "must be at least 1")
	}
	if o.Queue < 0 {
		errs.Add("queue", "must be at least 1")
	}
	if o.Timeout < 0 || o.Timeout > maxTimeout {
		errs.Add("timeout", "must be at most %s, so that a held request learns of the failure before the gateway gives up", maxTimeout)
	}
	for _, code := range slices.Sorted(maps.Keys(o.Errors)) {
		if !slices.Contains([]Class{Rejected, Unavailable, Misconfigured}, o.Errors[code]) {
			errs.Add("errors."+code, "use %s, %s or %s", Rejected, Unavailable, Misconfigured)
		}
	}
	checkParams(errs, o.Params)
	o.validateClientAuth(errs)
	if o.Actor != nil {
		errs.Nest("actor", o.Actor.validate())
	}
}

// checkURL applies to configured and discovered addresses alike, as tokens are sent to both.
func (o *Options) checkURL(raw string) error {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return errors.New("is not a URL such as https://id.example.com/token")
	case u.User != nil || u.Fragment != "":
		return errors.New("must have no user name, password or fragment")
	case u.Scheme == "http" && !o.AllowInsecureHTTP && !isLoopback(u.Hostname()):
		return fmt.Errorf("would send tokens to %q in clear text; use https, or set allowInsecureHttp: true", u.Host)
	}
	return nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func checkParams(errs *field.Errors, params url.Values) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "grant_type", "subject_token", "subject_token_type", "requested_token_type", "actor_token",
			"actor_token_type", "audience", "resource", "scope", "assertion", "requested_token_use",
			"client_id", "client_secret", "client_assertion", "client_assertion_type":
			errs.Add("params."+name, "is reserved: the bridge sets it, from a setting of its own where there is a choice")
		}
	}
}
