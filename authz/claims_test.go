package authz

import (
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/claims"
)

func TestEveryRequiredValueMustBePresent(t *testing.T) {
	s := newAuthorizer(t, Config{}, public("open", "api.test", "")).live.Load()
	rt := route{Route: Route{RequiredClaims: map[string][]string{"scope": {"a", "b"}, "email": nil}}}
	for payload, want := range map[string]bool{
		`{"scope":"b c a","email":"x"}`: true, `{"scope":["a","b"],"email":"x"}`: true,
		`{"scope":"a","email":"x"}`: false, `{"scope":"ab","email":"x"}`: false, `{"scope":"a b","email":null}`: false, `broken`: false,
	} {
		if got := s.checkClaims(&rt, claims.Sources{claims.Of(jwtOf(payload))}) == nil; got != want {
			t.Errorf("%s: want %t", payload, want)
		}
	}
}
