package exchange

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

func TestAnAssertionHasTheAudienceThatItsProviderWants(t *testing.T) {
	key := pki.NewCA(t)
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"issuer":"http://%s/","token_endpoint":"http://%[1]s/token","revocation_endpoint":"http://%[1]s/revoke"}`, r.Host)
		}
		return r.Method == http.MethodGet
	})
	for preset, want := range map[string][2]string{
		"generic": {"/token", "/token"}, "okta": {"/token", "/revoke"}, "zitadel": {"/", "/"}, "auth0": {"/", "/"}, "keycloak": {"/", "/"},
	} {
		opts := Options{Preset: preset, Issuer: e.URL, ClientID: "bridge", PrivateKey: Secret{File: key.KeyFile}}
		target := newTarget(t, opts, Params{Audience: []string{"api"}, Scopes: []string{"read"}})
		exchanges(t, target)
		ofExchange := claims.Of(e.lastForm().Get("client_assertion")).Text("aud")
		must(t, target.client.Revoke(t.Context(), "refresh"))
		if ofRevocation := claims.Of(e.lastForm().Get("client_assertion")).Text("aud"); ofExchange != e.URL+want[0] || ofRevocation != e.URL+want[1] {
			t.Errorf("%s: want %q, got %s and %s", preset, want, ofExchange, ofRevocation)
		}
	}
}

func TestAnAssertionNamesTheCertificateOfItsKey(t *testing.T) {
	e, key := newEndpoint(t, nil), pki.NewCA(t)
	opts := Options{TokenEndpoint: e.URL, ClientID: "bridge", PrivateKey: Secret{File: key.KeyFile}, Certificate: Secret{File: key.CertFile}}
	exchanges(t, newTarget(t, opts, Params{}))
	header, digest := claims.Segment(e.lastForm().Get("client_assertion"), 0), sha256.Sum256(key.Leaf.Raw)
	if len(header.Text("x5t")) != 27 || header.Text("x5t#S256") != base64.RawURLEncoding.EncodeToString(digest[:]) {
		t.Errorf("got the header %s", header)
	}

	opts.Certificate.File = pki.NewCA(t).CertFile
	if _, err := New("test", opts); err == nil {
		t.Error("another key's certificate was accepted")
	}
}

func TestAReadyMadeAssertionCanBeASPIFFEToken(t *testing.T) {
	e := newEndpoint(t, nil)
	exchanges(t, newTarget(t, Options{TokenEndpoint: e.URL, ClientID: "bridge", ClientAssertion: Secret{Value: jws}, ClientAssertionType: "jwt-spiffe"}, Params{}))
	if got := e.lastForm().Get("client_assertion_type"); got != "urn:ietf:params:oauth:client-assertion-type:jwt-spiffe" {
		t.Errorf("got %s", got)
	}
}
