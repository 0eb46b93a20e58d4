package contract

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func (g Gateway) denials(t *testing.T) {
	good := g.Rig.Provider.APIToken("denied")
	staff := g.Rig.Provider.JWT(jwt.MapClaims{"sub": "staff", "aud": "app", "groups": []string{"staff"}})
	for _, c := range []struct {
		name      string
		call      rig.Call
		status    int
		code      string
		challenge string
	}{
		{"no token", rig.Call{Target: "/readable/a.html", Method: http.MethodPost, Body: []byte("x")}, 401, "token_missing", "Bearer"},
		{"rejected token", rig.Call{Target: "/readable", Method: http.MethodPost, Token: "bad"}, 401, "token_rejected", `Bearer error="invalid_token"`},
		{"unknown route", rig.Call{Host: FaultsHost, Token: good}, 403, "route_unknown", ""},
		{"missing claim", rig.Call{Target: "/admin", Token: staff}, 403, "claim_missing", ""},
		{"malformed token", rig.Call{Token: "two words"}, 400, "request_malformed", ""},
		{"ambiguous path", rig.Call{Target: "/PUBLIC/orders"}, 400, "path_ambiguous", ""},
		{"two tokens", rig.Call{Token: good + ",Bearer " + good}, 400, "credential_repeated", ""},
		{"bad ticket", rig.Call{Target: "/_bridge/exchange?t=bad", Token: good}, 400, "ticket_invalid", ""},
		{"long target", rig.Call{Target: "/" + strings.Repeat("x", 17<<10), Token: good}, 414, "target_too_long", ""},
		{"provider down", rig.Call{Host: FaultsHost, Target: "/down", Token: good}, 503, "provider_unavailable", ""},
		{"provider slow", rig.Call{Host: FaultsHost, Target: "/slow", Token: good}, 503, "provider_unavailable", ""},
		{"bridge's credentials refused", rig.Call{Host: FaultsHost, Target: "/stranger", Token: good}, 502, "provider_misconfigured", ""},
		{"unusable reply", rig.Call{Host: FaultsHost, Target: "/garbled", Token: good}, 502, "provider_reply_unusable", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := g.deny(t, c.call, c.status, c.code)
			wantHeader(t, result.Header, "Cache-Control", "no-store")
			if c.challenge != "" {
				wantHeader(t, result.Header, "WWW-Authenticate", c.challenge)
			}
		})
	}

	t.Run("unknown host", func(t *testing.T) {
		call := rig.Call{Host: "other.example.com", Token: good}
		if !g.ListsHosts {
			g.deny(t, call, http.StatusForbidden, "route_unknown")
		} else if result := g.Do(call); result.Status != http.StatusNotFound || result.Echo != nil {
			t.Errorf("want the gateway's 404, got %s", result)
		}
	})
	t.Run("bad percent-escape", g.badEscape)
	t.Run("two Authorization lines", func(t *testing.T) {
		// nginx refuses these itself, so there may be no code.
		if result := g.Do(rig.Call{Header: http.Header{"Authorization": {"Bearer " + good, "Bearer other"}}}); result.Status != http.StatusBadRequest {
			t.Errorf("want 400, got %s", result)
		}
	})
}

// badEscape may be refused by the gateway or by Go's server, so there may be no code.
func (g Gateway) badEscape(t *testing.T) {
	transport := g.transport()
	defer transport.CloseIdleConnections()
	for path, want := range map[string]int{"/50%.pdf": 400, "/50%": 400, "/50%4": 400, "/%41%4g": 400, "/50%25.pdf?q=50%": 200} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			req, err := http.NewRequestWithContext(t.Context(), method, g.Origin(APIHost), nil)
			harness.Must(t, err)
			req.URL.Opaque = "/public" + path // which Go sends as it is
			resp, err := transport.RoundTrip(req)
			harness.Must(t, err)
			if resp.Body.Close(); resp.StatusCode != want {
				t.Errorf("%s %s gave %d, want %d", method, path, resp.StatusCode, want)
			}
		}
	}
}

// overload sends more than the replicas have room for: each runs one exchange and queues one.
func (g Gateway) overload(t *testing.T) {
	results := make([]rig.Result, 2*len(g.Rig.Bridges())+4)
	harness.Each(len(results), len(results), func(i int) {
		results[i] = g.Do(rig.Call{Host: FaultsHost, Target: "/busy", Token: g.Rig.Provider.APIToken(fmt.Sprint("busy-", i))})
	})
	i := slices.IndexFunc(results, func(r rig.Result) bool { return r.Code == "provider_overloaded" })
	if i < 0 {
		t.Fatalf("none was turned away: %v", results)
	}
	harness.Denied(t, results[i], g.relayed(http.MethodGet, http.StatusServiceUnavailable), "provider_overloaded")
}
