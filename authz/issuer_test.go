package authz

import (
	"encoding/base64"
	"testing"
)

func TestATokensIssuerIsParsedOnceIfARouteHasIt(t *testing.T) {
	a, b := &route{}, &route{}
	m, byIssuer := newIssuerMemory(1<<20), map[string]*route{"https://a.test": a, "b.test": b}
	for payload, want := range map[string]*route{`{"iss":"https://a.test/"}`: a, `{"iss":"b.test"}`: b, `{"iss":"made.up"}`: nil, `{}`: nil} {
		token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".c2ln"
		allocations := testing.AllocsPerRun(10, func() { // it does not count the first call
			if m.routeOf(token, byIssuer) != want {
				t.Errorf("%s got the wrong route", payload)
			}
		})
		if remembered := allocations == 0; remembered != (want != nil) {
			t.Errorf("%s: remembered is %t", payload, remembered)
		}
	}
}
