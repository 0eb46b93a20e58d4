package holding

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func (g Gateway) coldRequests(t *testing.T) {
	calls := map[string]rig.Call{
		"get":    {Target: "/a%2Fb/c;v=1?q=a+b&r=%2F&flag"},
		"post":   {Method: http.MethodPost, Target: "/orders?dry", Body: []byte(`{"item": 7}`)},
		"upload": {Method: http.MethodPut, Target: "/files/large", Body: bytes.Repeat([]byte("0123456789"), 1e6)},
		"delete": {Method: http.MethodDelete, Target: "/orders/7"},
	}
	for account, call := range calls {
		call.Token, call.NoFollow, call.Header = g.Rig.Provider.APIToken(account), true, http.Header{"Cookie": {"theme=dark; lang=en"}}
		result := g.Do(call)
		harness.Intact(t, result, call, account)
		if result.Echo != nil {
			wantHeader(t, result.Echo.Header, "Cookie", "theme=dark; lang=en")
			if result.Echo.Host != APIHost {
				t.Errorf("%s arrived for host %q", account, result.Echo.Host)
			}
		}
		wantHeader(t, result.Header, "Authorization")
		if n := g.Rig.Provider.ExchangesOf(account); n != 1 {
			t.Errorf("%s took %d exchanges, want 1", account, n)
		}
	}
}

func (g Gateway) largeTokens(t *testing.T) {
	g.Rig.Provider.Set(func(o *idp.Options) { o.Padding = 30_000 })
	defer g.Rig.Provider.Set(func(o *idp.Options) { o.Padding = 0 })
	call := rig.Call{Token: g.Rig.Provider.APITokenWith("large", jwt.MapClaims{"label": strings.Repeat("x", 22_500)})}
	harness.Intact(t, g.Do(call), call, "large")
}

func (g Gateway) publicRoutes(t *testing.T) {
	wantHeader(t, g.arrive(t, rig.Call{Target: "/public"}).Header, "Authorization")
	wantHeader(t, g.arrive(t, rig.Call{Target: "/public", Token: "the-callers"}).Header, "Authorization")
	wantHeader(t, g.arrive(t, rig.Call{Target: "/kept", Token: "the-callers"}).Header, "Authorization", "Bearer the-callers")
}

func (g Gateway) spoofedForwarding(t *testing.T) {
	// Each of these is public, so a header that was believed would let the POST through.
	g.arrive(t, rig.Call{Method: http.MethodPost, Host: "open.example.com", Target: "/readable"})
	g.arrive(t, rig.Call{Method: http.MethodPost, Target: "/public"})
	g.arrive(t, rig.Call{Target: "/readable"})

	all := http.Header{"X-Forwarded-Host": {"open.example.com"}, "X-Forwarded-Uri": {"/public"}, "X-Forwarded-Method": {"GET"}}
	g.deny(t, rig.Call{Method: http.MethodPost, Target: "/readable", Header: all}, http.StatusUnauthorized, "token_missing")
	for name, values := range all {
		g.deny(t, rig.Call{Method: http.MethodPost, Target: "/readable", Header: http.Header{name: values}}, http.StatusUnauthorized, "token_missing")
	}
}

func (g Gateway) spoofedOutputs(t *testing.T) {
	echo := g.arrive(t, rig.Call{Target: "/public", Header: http.Header{"X-User": {"root", "admin"}, "X_user": {"root"}}})
	wantHeader(t, echo.Header, "X-User")
	wantHeader(t, echo.Header, "X_user")
}

func (g Gateway) tokensStayInside(t *testing.T) {
	header := http.Header{"X-Forwarded-Host": {APIHost}, "X-Forwarded-Uri": {"/"}, "X-Forwarded-Method": {"GET"}}
	for target, status := range map[string]int{
		"/forward-auth": http.StatusOK, "/check/": http.StatusOK, // the application's own
		"/_bridge/forward-auth": http.StatusNotFound, "/_bridge/check/": http.StatusNotFound,
	} {
		result := g.Do(rig.Call{Target: target, Token: g.Rig.Provider.APIToken("curious"), Header: header})
		wantHeader(t, result.Header, "Authorization")
		if result.Status != status || (result.Echo != nil) != (status == http.StatusOK) {
			t.Errorf("%s: want %d, got %s", target, status, result)
		}
	}
}

// RunCustomHeaders tests a gateway whose file lists X-Api-Key as a credentialHeader, X-App-Token as a
// tokenHeader and X-User as a claim's header, in the way that its comments ask.
func (g Gateway) RunCustomHeaders(t *testing.T) {
	echo := g.arrive(t, rig.Call{Target: "/keyed", Token: "unrelated", Header: http.Header{
		"X-Api-Key": {g.Rig.Provider.APIToken("keyed")}, "X-App-Token": {"forged"}, "X-User": {"root", "admin"},
	}})
	wantHeader(t, echo.Header, "X-User", "keyed")
	wantHeader(t, echo.Header, "X-Api-Key")
	wantHeader(t, echo.Header, "Authorization")
	if tokens := echo.Header.Values("X-App-Token"); len(tokens) != 1 || claims.Of(tokens[0]).Text("sub") != "keyed" {
		t.Errorf("X-App-Token has %d values, and is not just the exchanged token", len(tokens))
	}

	echo = g.arrive(t, rig.Call{Target: "/public", Header: http.Header{"X-Api-Key": {"secret"}, "X-App-Token": {"forged"}}})
	wantHeader(t, echo.Header, "X-Api-Key")
	wantHeader(t, echo.Header, "X-App-Token")
}
