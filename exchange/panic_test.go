package exchange

import (
	"net/http"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

type panickingTransport struct{}

func (panickingTransport) RoundTrip(*http.Request) (*http.Response, error) { panic("a token") }

func TestAPanicInASharedFetchIsBlamedOnTheBridge(t *testing.T) {
	c := newClient(t, Options{Issuer: "https://id.test"})
	c.http.Transport = panickingTransport{}
	v, err := c.Verifier(Validation{JWKSURL: "https://id.test/keys"})
	must(t, err)
	unsigned, err := jwt.New(jwt.SigningMethodES256).SigningString()
	must(t, err)

	_, discovery := c.Metadata(t.Context())
	_, keys := v.Verify(t.Context(), unsigned+".c2ln")
	for fetch, err := range map[string]error{"discovery": discovery, "the key set": keys} {
		if classOf(err) != Internal || strings.Contains(err.Error(), "a token") {
			t.Errorf("%s: got %s: %v", fetch, classOf(err), err)
		}
	}
}
