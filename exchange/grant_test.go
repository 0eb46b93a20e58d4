package exchange

import (
	"slices"
	"testing"
)

// The cache's names come from the identity, so a change would empty the cache of every Entra route.
func TestEntrasIdentityIsThatOfTheFirstRelease(t *testing.T) {
	c, err := New("entra", Options{Preset: "entra", TokenEndpoint: "https://id.test/token", ClientID: "bridge"})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"", "https://id.test/token", "bridge",
		"grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&requested_token_use=on_behalf_of&scope=api"}
	for _, grant := range []GrantType{"", JWTBearer} {
		target, err := c.Target(Params{Grant: grant, Scopes: []string{"api"}})
		if err != nil || !slices.Equal(target.Identity(), want) || target.SpendsSubject() {
			t.Errorf("grant %q: got %q (%v)", grant, target.Identity(), err)
		}
	}
}
