package holding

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

// FaultsHost has a route for each way in which a provider fails, such as /down.
const FaultsHost = "faults.example.com"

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
		{"unknown host", rig.Call{Host: "other.example.com", Token: good}, 403, "route_unknown", ""},
		{"unknown route", rig.Call{Host: FaultsHost, Token: good}, 403, "route_unknown", ""},
		{"missing claim", rig.Call{Target: "/admin", Token: staff}, 403, "claim_missing", ""},
		{"malformed token", rig.Call{Token: "two words"}, 400, "request_malformed", ""},
		{"ambiguous path", rig.Call{Target: "/public/..;/orders"}, 400, "path_ambiguous", ""},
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

	t.Run("two Authorization lines", func(t *testing.T) {
		// nginx refuses these itself, so there may be no code.
		if result := g.Do(rig.Call{Header: http.Header{"Authorization": {"Bearer " + good, "Bearer other"}}}); result.Status != http.StatusBadRequest {
			t.Errorf("want 400, got %s", result)
		}
	})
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
	harness.Denied(t, results[i], g.relayed(http.StatusServiceUnavailable), "provider_overloaded")
}

// RunBridgeDown kills every replica, so it comes last. The gateway must then answer status to all.
func (g Gateway) RunBridgeDown(t *testing.T, status int) {
	calls := []rig.Call{{Token: g.Rig.Provider.APIToken("orphan")}, {Target: "/public"}}
	for _, call := range calls {
		g.arrive(t, call)
	}
	for _, b := range g.Rig.Bridges() {
		b.Kill()
	}
	hits := g.Rig.App.Hits()
	for _, call := range calls {
		if result := g.Do(call); result.Status != status || g.Rig.App.Hits() != hits {
			t.Errorf("want %d and nothing at the application, got %s", status, result)
		}
	}
}
