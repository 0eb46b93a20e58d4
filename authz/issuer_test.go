package authz

import (
	"encoding/base64"
	"testing"
)

func TestATokensIssuerIsParsedOnce(t *testing.T) {
	m := newIssuerMemory(1 << 20)
	for payload, want := range map[string]string{`{"iss":"https://a.test/"}`: "https://a.test", `{"iss":"b.test"}`: "b.test", `{}`: ""} {
		token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".c2ln"
		allocations := testing.AllocsPerRun(10, func() { // it does not count the first call
			if got := m.read(token); got != want {
				t.Errorf("%s: got %q", payload, got)
			}
		})
		if allocations > 0 {
			t.Errorf("%s is parsed each time", payload)
		}
	}
}
