package contract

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
		"get":    {Target: "/a%20b/c;v=1?q=a+b&r=%2F&flag"},
		"post":   {Method: http.MethodPost, Target: "/orders?dry", Body: []byte(`{"item": 7}`)},
		"upload": {Method: http.MethodPut, Target: "/files/small", Body: bytes.Repeat([]byte("0123456789"), 6000)},
		"delete": {Method: http.MethodDelete, Target: "/orders/7"},
	}
	if !g.Normalizes {
		calls["slash"] = rig.Call{Target: "/a%2Fb"}
	}
	if g.Mode != GRPC {
		calls["large"] = rig.Call{Method: http.MethodPut, Target: "/files/large", Body: bytes.Repeat([]byte("0123456789"), 1e6)}
		calls["stream"] = rig.Call{Method: http.MethodDelete, Target: "/orders", Body: []byte(`[7, 8]`), Chunked: true}
	}
	for account, call := range calls {
		call.Token, call.Header = g.Rig.Provider.APIToken(account), http.Header{"Cookie": {"theme=dark; lang=en"}}
		result := g.Do(call)
		harness.Intact(t, result, call, account)
		if (len(result.Hops) == 1) != g.holds(call.Method) {
			t.Errorf("%s: want held = %t, got %+v", account, g.holds(call.Method), result.Hops)
		}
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
	g.arrive(t, rig.Call{Method: http.MethodPost, Host: PageHost, Target: "/readable"})
	g.arrive(t, rig.Call{Method: http.MethodPost, Target: "/public"})
	g.arrive(t, rig.Call{Target: "/readable"})

	all := http.Header{"X-Forwarded-Host": {PageHost}, "X-Forwarded-Uri": {"/public"}, "X-Forwarded-Method": {"GET"}}
	g.deny(t, rig.Call{Method: http.MethodPost, Target: "/readable", Header: all}, http.StatusUnauthorized, "token_missing")
	twice := http.Header{"X-Forwarded-Uri": {"/public/", "/admin"}}
	g.deny(t, rig.Call{Target: "/admin", Header: twice}, http.StatusUnauthorized, "token_missing")
	for name, values := range all {
		g.deny(t, rig.Call{Method: http.MethodPost, Target: "/readable", Header: http.Header{name: values}}, http.StatusUnauthorized, "token_missing")
	}
}

// spoofedOutputs uses two methods, since mixed mode has a check for each.
func (g Gateway) spoofedOutputs(t *testing.T) {
	forged := http.Header{"X-User": {"root", "admin"}, "Remote-User": {"root"}, "X-App-Token": {"forged"}, "X-Api-Key": {g.Rig.Provider.APIToken("keyed")}}
	if !g.Normalizes {
		forged["X_user"], forged["X_app-Token"] = []string{"root"}, []string{"forged"}
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		public := g.arrive(t, rig.Call{Method: method, Target: "/public", Header: forged}).Header
		for name := range forged {
			wantHeader(t, public, name)
		}

		keyed := g.arrive(t, rig.Call{Method: method, Target: "/keyed", Token: "unrelated", Header: forged}).Header
		wantHeader(t, keyed, "X-User", "keyed")
		wantHeader(t, keyed, "Remote_user", "keyed")
		for _, name := range []string{"X-Api-Key", "Authorization", "Remote-User", "X_user", "X_app-Token"} {
			wantHeader(t, keyed, name)
		}
		if tokens := keyed.Values("X-App-Token"); len(tokens) != 1 || claims.Of(tokens[0]).Text("sub") != "keyed" {
			t.Errorf("X-App-Token has %d values, and is not just the exchanged token", len(tokens))
		}
	}
}

func (g Gateway) noStrayHeaders(t *testing.T) {
	echo := g.arrive(t, rig.Call{
		Method: http.MethodPost, Token: g.Rig.Provider.APIToken("tidy"), Body: []byte("{}"),
		Header: http.Header{"Origin": {g.Origin(PageHost)}, "Content-Type": {"application/json"}},
	})
	wantHeader(t, echo.Header, "Content-Type", "application/json")
	wantHeader(t, echo.Header, "Content-Length", "2")
	for _, name := range []string{"Vary", "Access-Control-Allow-Origin", "Date", "Connection", "X-Envoy-Auth-Headers-To-Remove"} {
		wantHeader(t, echo.Header, name)
	}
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
