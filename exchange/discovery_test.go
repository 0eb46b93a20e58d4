package exchange

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/internal/lab/rig/pki"
)

const publicIssuer = "https://id.test/realm"

// discoveryAt serves document at one path, and returns its address.
func discoveryAt(t *testing.T, document string) string {
	return newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.RequestURI() != "/inside?p=policy" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, document)
		return true
	}).URL + "/inside?p=policy"
}

func TestAnEndpointIsTheSettingOrElseTheMutualTLSAliasOrElseTheDocuments(t *testing.T) {
	address := discoveryAt(t, "\ufeff"+`{"issuer":"https://id.test/realm","token_endpoint":"https://id.test/t",
		"authorization_endpoint":"https://id.test/a","revocation_endpoint":"https://id.test/r","end_session_endpoint":"https://id.test/e",
		"jwks_uri":"https://id.test/k","userinfo_endpoint":"https://id.test/u","mtls_endpoint_aliases":{"token_endpoint":"https://mtls.test/t",
		"revocation_endpoint":"https://mtls.test/r","userinfo_endpoint":"https://mtls.test/u","authorization_endpoint":"https://mtls.test/a"}}`)
	cert := pki.NewCA(t).Issue(t, "bridge")

	for want, opts := range map[string]Options{
		"id/t id/a id/r id/e id/k id/u":       {},
		"mtls/t id/a mtls/r id/e id/k mtls/u": {CertFile: cert.CertFile, KeyFile: cert.KeyFile},
		"set/t set/a set/r set/e set/k set/u": {
			CertFile: cert.CertFile, KeyFile: cert.KeyFile,
			TokenEndpoint: "https://set.test/t", AuthorizationEndpoint: "https://set.test/a", RevocationEndpoint: "https://set.test/r",
			EndSessionEndpoint: "https://set.test/e", JWKSURL: "https://set.test/k", UserInfoEndpoint: "https://set.test/u",
		},
	} {
		opts.Issuer, opts.DiscoveryURL = publicIssuer, address
		m, err := newClient(t, opts).Metadata(t.Context())
		got := strings.Join([]string{m.TokenEndpoint, m.AuthorizationEndpoint, m.RevocationEndpoint, m.EndSessionEndpoint, m.JWKSURI, m.UserInfoEndpoint}, " ")
		if got = strings.NewReplacer("https://", "", ".test", "").Replace(got); got != want {
			t.Errorf("want %s, got %s (%v)", want, got, err)
		}
	}
}

func TestADocumentThatIsNotTheIssuersNamesTheRemedy(t *testing.T) {
	for address, want := range map[string]string{
		discoveryAt(t, `{"issuer":"https://login.test/{tenantid}/v2.0"}`): "use the tenant's id",
		discoveryAt(t, `{"issuer":"https://inside.test/realm"}`):          "same issuer at discoveryUrl",
		discoveryAt(t, `{}`) + "-mistyped":                                "check discoveryUrl",
	} {
		_, err := newClient(t, Options{Issuer: publicIssuer, DiscoveryURL: address}).Metadata(t.Context())
		if classOf(err) != Misconfigured || fault.Of(err) != fault.IssuerWrong || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestEveryConfiguredAddressIsChecked(t *testing.T) {
	const plain = "http://id.test"
	_, err := New("test", Options{
		Issuer: publicIssuer, DiscoveryURL: plain, TokenEndpoint: plain, AuthorizationEndpoint: plain,
		UserInfoEndpoint: plain, RevocationEndpoint: plain, EndSessionEndpoint: plain, JWKSURL: plain,
	})
	for key := range strings.FieldsSeq("discoveryUrl tokenEndpoint authorizationEndpoint userinfoEndpoint revocationEndpoint endSessionEndpoint jwksUrl") {
		if !strings.Contains(fmt.Sprint(err), key+": would send") {
			t.Errorf("%s is not refused: %v", key, err)
		}
	}
	if _, err := New("test", Options{TokenEndpoint: publicIssuer, DiscoveryURL: publicIssuer}); !strings.Contains(fmt.Sprint(err), "discoveryUrl: needs issuer") {
		t.Errorf("got %v", err)
	}
}
