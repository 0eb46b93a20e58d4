package exchange

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func TestARedirectFromTheTokenEndpointIsNotFollowed(t *testing.T) {
	elsewhere := newEndpoint(t, nil)
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		return true
	})
	_, err := newTarget(t, Options{TokenEndpoint: e.URL}, Params{}).Exchange(t.Context(), jws, false)
	if classOf(err) != Misconfigured || len(elsewhere.received()) != 0 {
		t.Errorf("got %v, and %d requests elsewhere", err, len(elsewhere.received()))
	}
}

func TestAProviderThatReturnsTheSubjectDoesNotGetItToTheApplication(t *testing.T) {
	_, err := newTarget(t, Options{TokenEndpoint: newEndpoint(t, nil).URL}, Params{}).Exchange(t.Context(), "issued", false)
	if classOf(err) != Unusable {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAnExchangeIsSentAgainWhenAReusedConnectionBreaks(t *testing.T) {
	var breaks atomic.Int64
	e := newEndpoint(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost && breaks.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	target := newTarget(t, Options{TokenEndpoint: e.URL}, Params{})
	exchange := func() error { _, err := target.Exchange(t.Context(), jws, false); return err }
	grant := func() error { _, err := target.client.Grant(t.Context(), url.Values{}); return err }

	for _, c := range []struct {
		name         string
		send         func() error
		breaks, sent int
		want         Class
	}{{"an exchange", exchange, 1, 2, ""}, {"only once more", exchange, 5, 2, Unavailable}, {"a grant", grant, 1, 1, Unavailable}} {
		breaks.Store(0)
		exchanges(t, target)
		breaks.Store(int64(c.breaks))
		before := len(e.received())
		err := c.send()
		if sent := len(e.received()) - before; classOf(err) != c.want || sent != c.sent || err != nil && AsError(err).Unspent {
			t.Errorf("%s: sent %d times, and got %#v", c.name, sent, err)
		}
	}

	e.Close()
	if err := grant(); classOf(err) != Unavailable || !AsError(err).Unspent {
		t.Errorf("a refused connection spends nothing, but got %#v", err)
	}
}

func TestAGrantIsUnspentOnlyIfThatIsCertain(t *testing.T) {
	for _, c := range []struct {
		head, post int
		code       string
		class      Class
		unspent    bool
	}{
		{503, 200, "", Unavailable, true},
		{405, 503, "temporarily_unavailable", Unavailable, true},
		{405, 503, "", Unavailable, false}, // a proxy whose upstream reset after the work
		{405, 500, "server_error", Unavailable, false},
		{405, 400, "invalid_request", Rejected, true}, // which in Dex's exchange would be a bad setting
	} {
		e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
			http.Error(w, `{"error":"`+c.code+`"}`, map[string]int{http.MethodHead: c.head, http.MethodPost: c.post}[r.Method])
			return true
		})
		_, err := newClient(t, Options{Preset: "dex", TokenEndpoint: e.URL}).Grant(t.Context(), url.Values{})
		if classOf(err) != c.class || AsError(err).Unspent != c.unspent || (len(e.received()) == 0) != (c.head == 503) {
			t.Errorf("%+v: got %#v after %d POSTs", c, err, len(e.received()))
		}
	}
}

func TestAnExchangeUsesTheConnectionThatWarmOpened(t *testing.T) {
	var connections atomic.Int64
	e := unstartedEndpoint(t, nil)
	e.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	e.Start()
	target := newTarget(t, Options{TokenEndpoint: e.URL, Concurrency: 1}, Params{})

	must(t, target.client.Warm(t.Context()))
	if connections.Load() != 1 || len(e.received()) != 0 {
		t.Fatalf("warming made %d connections and %d POSTs", connections.Load(), len(e.received()))
	}
	if exchanges(t, target); connections.Load() != 1 {
		t.Errorf("the exchange opened its own")
	}
}

func TestDiscoveryRefusesADocumentThatCouldMisdirectTokens(t *testing.T) {
	for _, c := range []struct{ preset, document, want string }{
		{"generic", `{"issuer":"%[1]s/","token_endpoint":"%[1]s/token"}`, ""},
		{"generic", `{"issuer":"https://other.test","token_endpoint":"%[1]s/token"}`, "the document is for"},
		{"generic", `{"issuer":"%[1]s","token_endpoint":"http://id.test/token"}`, "in clear text"},
		{"generic", `{"issuer":"%[1]s"}`, "no token_endpoint"},
		{"kanidm", `not found at %[1]s`, "/oauth2/openid/CLIENT_ID"},
	} {
		e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
			fmt.Fprintf(w, c.document, "http://"+r.Host)
			return r.URL.Path == "/.well-known/openid-configuration"
		})
		meta, err := newClient(t, Options{Preset: c.preset, Issuer: e.URL}).Metadata(t.Context())
		if c.want == "" && meta.TokenEndpoint != e.URL+"/token" || c.want != "" && (classOf(err) != Misconfigured || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %+v (%v)", c.document, meta, err)
		}
	}
}

func TestDiscoveryTakesAPlainOAuthServerAndDropsAnUnsafeOptionalEndpoint(t *testing.T) {
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/.well-known/oauth-authorization-server/tenant" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"issuer":"http://%s/tenant","token_endpoint":"https://id.test/token",`+
			`"jwks_uri":"http://id.test/keys","end_session_endpoint":"https://id.test/#/logout"}`, r.Host)
		return true
	})
	meta, err := newClient(t, Options{Issuer: e.URL + "/tenant"}).Metadata(t.Context())
	if err != nil || meta.JWKSURI != "" || meta.EndSessionEndpoint != "https://id.test/#/logout" {
		t.Errorf("got %+v (%v)", meta, err)
	}
}

func TestAPrivateCAAndARotatedClientCertificateAreUsed(t *testing.T) {
	ca := pki.NewCA(t)
	e := unstartedEndpoint(t, nil)
	e.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "id").Certificate}, ClientCAs: ca.Pool(), ClientAuth: tls.RequireAndVerifyClientCert}
	e.Config.ErrorLog = log.New(io.Discard, "", 0)
	e.StartTLS()
	if err := newClient(t, Options{TokenEndpoint: e.URL}).Warm(t.Context()); classOf(err) != Misconfigured || !strings.Contains(err.Error(), "tls.caFile") {
		t.Errorf("an unknown authority gave %v", err)
	}

	roots, err := os.ReadFile(ca.CertFile)
	must(t, err)
	files := ca.Issue(t, "first")
	target := newTarget(t, Options{TokenEndpoint: e.URL, CA: roots, ClientID: "bridge", CertFile: files.CertFile, KeyFile: files.KeyFile}, Params{})
	for _, want := range []string{"first", "second"} {
		exchanges(t, target)
		if got := e.last().TLS.PeerCertificates[0].Subject.CommonName; got != want || e.lastForm().Get("client_id") != "bridge" {
			t.Errorf("want %s, got %s with %v", want, got, e.lastForm())
		}
		next := ca.Issue(t, "second")
		must(t, os.Rename(next.CertFile, files.CertFile))
		must(t, os.Rename(next.KeyFile, files.KeyFile))
		e.CloseClientConnections()
	}
}

func TestPrivateKeyJWTSignsAFreshAssertionForTheTokenEndpoint(t *testing.T) {
	e, key := newEndpoint(t, nil), pki.NewCA(t)
	target := newTarget(t, Options{TokenEndpoint: e.URL, ClientID: "bridge", PrivateKey: Secret{File: key.KeyFile}, KeyID: "k1"}, Params{})

	ids := map[string]bool{}
	for range 2 {
		exchanges(t, target)
		var payload jwt.RegisteredClaims
		token, err := jwt.ParseWithClaims(e.lastForm().Get("client_assertion"), &payload, func(*jwt.Token) (any, error) { return key.Leaf.PublicKey, nil },
			jwt.WithIssuer("bridge"), jwt.WithSubject("bridge"), jwt.WithAudience(e.URL), jwt.WithExpirationRequired())
		if err != nil || token.Header["kid"] != "k1" || !strings.HasSuffix(e.lastForm().Get("client_assertion_type"), ":jwt-bearer") {
			t.Fatalf("got %v (%v)", e.lastForm(), err)
		}
		ids[payload.ID] = true
	}
	if len(ids) != 2 {
		t.Error("an assertion was reused")
	}
}

func TestRotatedFilesAreReread(t *testing.T) {
	file := secretFile(t, "")
	for param, opts := range map[string]Options{
		"client_secret":    {ClientSecret: file, ClientAuth: AuthPost},
		"client_assertion": {ClientAssertion: file},
		"actor_token":      {Actor: &Actor{Token: file, TokenType: "jwt"}},
	} {
		e := newEndpoint(t, nil)
		opts.TokenEndpoint, opts.ClientID = e.URL, "bridge"
		target := newTarget(t, opts, Params{})
		for content, want := range map[string]string{"one\n": "one", "\ufefftwo\r\n": "two", "\xff\xfe1\x006\x00\n\x00": "16"} {
			must(t, os.WriteFile(file.File, []byte(content), 0o600))
			if exchanges(t, target); e.lastForm().Get(param) != want {
				t.Errorf("want %s=%s, got %v", param, want, e.lastForm())
			}
		}
		must(t, os.Remove(file.File))
		if _, err := target.Exchange(t.Context(), jws, false); classOf(err) != Misconfigured {
			t.Errorf("%s: a missing file gave %v", param, err)
		}
	}
}

func TestAnActorTokenIsFetchedOnceAndItsRefusalIsNotTheCallersFault(t *testing.T) {
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.PostForm.Get("grant_type") != "client_credentials" {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret == "s%2Bs" && r.PostForm.Get("scope") == "act" {
			_, _ = io.WriteString(w, `{"access_token":"actor","expires_in":900}`)
		} else {
			http.Error(w, `{"error":"invalid_grant","error_description":"wrong-secret"}`, http.StatusBadRequest)
		}
		return true
	})
	withSecret := func(secret string) *Target {
		actor := &Actor{ClientCredentials: true, Scopes: []string{"act"}}
		return newTarget(t, Options{TokenEndpoint: e.URL, ClientID: "bridge", ClientSecret: Secret{Value: secret}, Actor: actor}, Params{})
	}

	target := withSecret("s+s")
	exchanges(t, target)
	exchanges(t, target)
	if form := e.lastForm(); len(e.received()) != 3 || form.Get("actor_token") != "actor" || form.Get("actor_token_type") != tokenTypePrefix+"access_token" {
		t.Errorf("got %v after %d requests", form, len(e.received()))
	}
	if _, err := withSecret("wrong-secret").Exchange(t.Context(), jws, false); classOf(err) != Misconfigured || strings.Contains(err.Error(), "wrong-secret") {
		t.Errorf("got %v", err)
	}
}

func TestASecretNeverPrints(t *testing.T) {
	opts := Options{ClientSecret: Secret{Value: "hunter2"}}
	if text := fmt.Sprintf("%v %+v %#v", opts, opts, opts); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}
