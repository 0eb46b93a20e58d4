// Package idp has the rig's identity providers: a real one built on zitadel/oidc, and a fake that
// has Kanidm's rules, replies and times, and takes faults.
package idp

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// The one client that both providers know.
const (
	ClientID     = "app"
	ClientSecret = "s3cret+of/the:app"
)

// Options tune the fake. The zero value of each is Kanidm's.
type Options struct {
	// Cold is the time of a token's first exchange, and of a refresh: 330 ms. Warm is that of a
	// repeat, or of a refusal: 100 ms. A negative time is none.
	Cold, Warm time.Duration
	// Lifetime is that of an access token: 15 minutes.
	Lifetime time.Duration
	// Padding makes each access token about this many bytes longer.
	Padding int
	// TLS, if set, is served in place of plain HTTP. It cannot be changed later.
	TLS *tls.Config

	// Intercept sees each POST to the token endpoint first, with its form parsed, and reports whether
	// it has answered.
	Intercept func(http.ResponseWriter, *http.Request) bool
	// EditIDToken may change an ID token before it is signed. ForgeIDToken signs it with another key.
	EditIDToken  func(jwt.MapClaims)
	ForgeIDToken bool

	// The rest give the fake other providers' habits. Discovery adds to its document, or replaces parts.
	Discovery map[string]any
	// EditCallback may change the query that answers an authorization request.
	EditCallback func(asked, answer url.Values)
	// SignIDToken signs ID tokens in the fake's place.
	SignIDToken func(jwt.MapClaims) string
	// AccessClaims are added to each access token.
	AccessClaims jwt.MapClaims
}

// Stats count what the fake has been asked.
type Stats struct {
	// Requests counts POSTs to the token endpoint, and Peak the most at once.
	Requests, Peak int
	// Exchanges and Refreshes count those that were begun for a good token.
	Exchanges, Refreshes int
	// Logins counts visits to the authorization endpoint, and Redemptions the codes sent back.
	Logins, Redemptions int
	// Replays counts refresh tokens that were sent a second time.
	Replays     int
	Revocations int
}

// Fake is a stand-in for Kanidm.
type Fake struct {
	address, origin string
	secret          []byte
	key             *ecdsa.PrivateKey

	mu        sync.Mutex
	server    *http.Server
	opts      Options
	stats     Stats
	active    int
	exchanges map[string]int // by account
	revoked   map[string]bool
	compact   map[string]string // the account of each compact token
	codes     map[string]grant
	sessions  map[string]*session // by each refresh token, old and new
}

// NewFake starts a fake on address.
func NewFake(address string, opts Options) (*Fake, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	f := &Fake{
		address: address, origin: "http://" + address, secret: []byte(rand.Text()), key: key, opts: opts,
		exchanges: map[string]int{}, revoked: map[string]bool{}, compact: map[string]string{},
		codes: map[string]grant{}, sessions: map[string]*session{},
	}
	if opts.TLS != nil {
		f.origin = "https://" + address
	}
	return f, f.Start()
}

// Start brings the fake back after Stop.
func (f *Fake) Start() error {
	listener, err := net.Listen("tcp", f.address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /oauth2/token", f.serveToken)
	mux.HandleFunc("POST /oauth2/token/revoke", f.serveRevoke)
	mux.HandleFunc("GET /ui/oauth2", f.serveAuthorize)
	mux.HandleFunc("GET /oauth2/openid/"+ClientID+"/.well-known/openid-configuration", f.serveDiscovery)
	mux.HandleFunc("GET /oauth2/openid/"+ClientID+"/public_key.jwk", f.serveKeys)

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.opts.TLS != nil {
		listener = tls.NewListener(listener, f.opts.TLS)
	}
	f.server = &http.Server{Handler: mux, IdleTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go f.server.Serve(listener) //nolint:errcheck // it ends with Stop
	return nil
}

// Stop closes the port and every connection.
func (f *Fake) Stop() {
	f.mu.Lock()
	server := f.server
	f.mu.Unlock()
	server.Close()
}

// Set changes the options while the fake runs.
func (f *Fake) Set(change func(*Options)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.opts)
}

// Stats returns the counts so far.
func (f *Fake) Stats() Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stats
}

// Issuer returns the client's issuer.
func (f *Fake) Issuer() string { return f.origin + "/oauth2/openid/" + ClientID }

// TokenEndpoint returns the address of exchanges.
func (f *Fake) TokenEndpoint() string { return f.origin + "/oauth2/token" }

func (f *Fake) serveDiscovery(w http.ResponseWriter, _ *http.Request) {
	document := map[string]any{
		"issuer": f.Issuer(), "token_endpoint": f.TokenEndpoint(), "authorization_endpoint": f.origin + "/ui/oauth2",
		"revocation_endpoint": f.origin + "/oauth2/token/revoke", "jwks_uri": f.Issuer() + "/public_key.jwk",
	}
	f.locked(func() { maps.Copy(document, f.opts.Discovery) })
	_ = json.NewEncoder(w).Encode(document)
}

func (f *Fake) serveKeys(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: f.key.Public(), KeyID: "signing", Algorithm: "ES256", Use: "sig"}}})
}

func (f *Fake) serveToken(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	opts := f.opts
	f.active++
	f.stats.Requests++
	f.stats.Peak = max(f.stats.Peak, f.active)
	f.mu.Unlock()
	defer f.locked(func() { f.active-- })

	opts.Cold, opts.Warm = cmp.Or(opts.Cold, 330*time.Millisecond), cmp.Or(opts.Warm, 100*time.Millisecond)
	opts.Lifetime = cmp.Or(opts.Lifetime, 15*time.Minute)
	if r.ParseForm() != nil || len(r.PostForm["audience"]) > 1 || len(r.PostForm["resource"]) > 1 {
		http.Error(w, "Failed to deserialize form body", http.StatusUnprocessableEntity)
		return
	}
	if opts.Intercept != nil && opts.Intercept(w, r) {
		return
	}
	switch r.PostForm.Get("grant_type") {
	case "urn:ietf:params:oauth:grant-type:token-exchange":
		f.exchange(w, r, opts)
	case "authorization_code":
		f.redeem(w, r, opts)
	case "refresh_token":
		f.refresh(w, r, opts)
	default:
		Refuse(w, http.StatusBadRequest, "unsupported_grant_type")
	}
}

func (f *Fake) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// Refuse writes an error as Kanidm does: a bare code, in JSON that is labelled as text.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": code})
}
