package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// ticketFor returns where a cold call is redirected to.
func ticketFor(t *testing.T, r *rig.Rig, call rig.Call) string {
	t.Helper()
	call.NoFollow = true
	result := r.Do(call)
	location := result.Header.Get("Location")
	if !strings.HasPrefix(location, "/_bridge/exchange?t=") || result.Header.Get("Cache-Control") != "no-store" {
		t.Fatalf("want an uncacheable redirect to the slow path, got %s", result)
	}
	return location
}

func TestATicketServesOnlyItsOwnCallerAndNeverYieldsAToken(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	owner := r.Provider.APIToken("owner")
	ticket := ticketFor(t, r, rig.Call{Target: "/orders?x=1", Token: owner})
	altered := ticket[:len(ticket)-9] + "AAAAAAAA" + ticket[len(ticket)-1:]
	elsewhere := harness.Start(t, rig.Options{})
	foreign := ticketFor(t, elsewhere, rig.Call{Token: elsewhere.Provider.APIToken("owner")})

	for name, c := range map[string]struct {
		call   rig.Call
		status int
		code   string
	}{
		"no credential":      {rig.Call{Target: ticket}, 401, "token_missing"},
		"another credential": {rig.Call{Target: ticket, Token: r.Provider.APIToken("thief")}, 400, "ticket_mismatch"},
		"another host":       {rig.Call{Target: ticket, Token: owner, Host: "api.example.com"}, 400, "ticket_mismatch"},
		"an unknown host":    {rig.Call{Target: ticket, Token: owner, Host: "evil.test"}, 400, "ticket_mismatch"},
		"altered":            {rig.Call{Target: altered, Token: owner}, 400, "ticket_invalid"},
		"cut short":          {rig.Call{Target: ticket[:60], Token: owner}, 400, "ticket_invalid"},
		"absent":             {rig.Call{Target: "/_bridge/exchange", Token: owner}, 400, "ticket_invalid"},
		"another key's":      {rig.Call{Target: foreign, Token: owner}, 400, "ticket_key_unknown"},
	} {
		t.Run(name, func(t *testing.T) { harness.Denied(t, r.Do(c.call), c.status, c.code) })
	}
	if n := r.Provider.ExchangesOf("thief"); n != 0 {
		t.Errorf("a borrowed ticket bought %d exchanges", n)
	}

	back := r.Do(rig.Call{Target: ticket, Token: owner, NoFollow: true})
	if back.Header.Get("Location") != "/orders?x=1" || strings.Contains(fmt.Sprint(back.Header, string(back.Body)), "eyJ") {
		t.Errorf("want a bare redirect to the target, got %s with %v", back, back.Header)
	}
}

func TestABodyLostBetweenTheHopsFailsVisibly(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	for name, c := range map[string]struct{ method, body, again string }{
		"dropped":                     {"POST", "0123456789", "Content-Length: 0\n\n"},
		"shorter":                     {"POST", "0123456789", "Content-Length: 5\n\n01234"},
		"declared but not sent":       {"POST", "0123456789", "Content-Length: 10\n\n"},
		"turned into a stream":        {"POST", "0123456789", "Transfer-Encoding: chunked\n\n0\n\n"},
		"a stream Check had not seen": {"DELETE", "", "Transfer-Encoding: chunked\n\n0\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			token := r.Provider.APIToken(name)
			ticket := ticketFor(t, r, rig.Call{Method: c.method, Token: token, Body: []byte(c.body)})
			result := sendRaw(t, r, c.method+" "+ticket+" HTTP/1.1\nHost: 127.0.0.1\nAuthorization: Bearer "+token+"\n"+c.again)
			harness.Denied(t, result, http.StatusServiceUnavailable, "body_lost")
		})
	}
	if hits := r.App.Hits(); hits != 0 {
		t.Errorf("%d damaged requests reached the application", hits)
	}
}
