package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const auditedRoutes = `
publicScheme: http
providers:
  idp: {preset: kanidm, issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
routes:
  - {name: api, hosts: 127.0.0.1, validate: {audience: api}, allow: "request.method == 'GET'"}
  - {name: open, hosts: 127.0.0.1, pathPrefix: /open, public: true}
  - {name: wiki, hosts: 127.0.0.1, pathPrefix: /wiki, login: {scopes: [read]}}
`

type auditLine struct {
	Msg, Outcome, Issuer, Subject, Actor, Route, Method, Code string

	RequestID string `json:"request_id"`
}

// auditOf returns the lines of one request, from a log in JSON.
func auditOf(log string, id string) (lines []auditLine) {
	for text := range strings.Lines(log) {
		var line auditLine
		if json.Unmarshal([]byte(text), &line) == nil && line.RequestID == id && line.Outcome != "" {
			line.Msg, line.RequestID = "", ""
			lines = append(lines, line)
		}
	}
	return lines
}

// withDocumentedEnvoy adds the access log and the rate limit of docs/teams.md.
func withDocumentedEnvoy(t *testing.T) func(string) string {
	snippet := func(start string) string {
		_, rest, found := strings.Cut(contents(t, "docs/teams.md"), "```yaml\n"+start)
		if !found {
			t.Fatalf("the manual has no example that starts with %s", start)
		}
		text, _, _ := strings.Cut(start+rest, "\n```")
		return strings.ReplaceAll(text, "\n", "\n          ") + "\n          "
	}
	return strings.NewReplacer(
		"use_remote_address:", "preserve_external_request_id: true\n          "+snippet("access_log:")+"use_remote_address:",
		"- name: envoy.filters.http.router", strings.ReplaceAll(snippet("- name: envoy.filters.http.local_ratelimit"), "1s", "3600s")+"- name: envoy.filters.http.router",
	).Replace
}

func TestEachDecisionHasOneAuditLineAndEnvoyHasTheSameFacts(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: withDocumentedEnvoy(t), Config: auditedRoutes + `
  - {name: kanidm, hosts: 127.0.0.1, pathPrefix: /kanidm, exchange: {scopes: [read]}}
log: {audit: true, level: error}
`})
	iss := r.Provider.Issuer()
	ada := r.Provider.JWT(jwt.MapClaims{"sub": "ada", "aud": "api", "act": map[string]string{"sub": "agent"}})
	claimsRoot := r.Provider.APITokenWith("billing", jwt.MapClaims{"sub": "root", "iss": "forged"})
	harness.Deliver(t, r, "billing", rig.Call{Token: claimsRoot, Target: "/kanidm"})
	person := newVisitor(t, r)
	hasHeaders(t, person.navigate(rig.Call{Target: "/wiki"}), nil)

	cases := []struct {
		call rig.Call
		want auditLine
	}{
		{rig.Call{Token: ada}, auditLine{Outcome: "allow", Issuer: iss, Subject: "ada", Actor: "agent", Route: "api", Method: "GET"}},
		{rig.Call{Token: ada, Method: "PUT"}, auditLine{Outcome: "deny", Issuer: iss, Subject: "ada", Actor: "agent", Route: "api", Method: "PUT", Code: "rule_denied"}},
		{rig.Call{Token: r.Provider.JWT(jwt.MapClaims{"sub": "root"})}, auditLine{Outcome: "deny", Route: "api", Method: "GET", Code: "token_rejected"}},
		{rig.Call{Token: ada, Target: "/open"}, auditLine{Outcome: "allow", Route: "open", Method: "GET"}},
		{rig.Call{Token: ada, Host: "other.test"}, auditLine{Outcome: "deny", Method: "GET", Code: "route_unknown"}},
		{rig.Call{Token: claimsRoot, Target: "/kanidm"}, auditLine{Outcome: "allow", Issuer: iss, Subject: "billing", Route: "kanidm", Method: "GET"}},
		{rig.Call{Jar: person.jar, Target: "/wiki"}, auditLine{Outcome: "allow", Issuer: iss, Subject: idp.User, Route: "wiki", Method: "GET"}},
	}
	for i, c := range cases {
		c.call.Header = http.Header{"X-Request-Id": {fmt.Sprint("case-", i)}}
		r.Do(c.call)
	}
	for i, c := range cases {
		for name, log := range map[string]func() string{"the bridge": r.Logs, "Envoy": r.Envoy.Output} {
			harness.Eventually(t, 30*time.Second, func() error {
				if lines := auditOf(log(), fmt.Sprint("case-", i)); len(lines) != 1 || lines[0] != c.want {
					return fmt.Errorf("want %+v from %s, got %+v", c.want, name, lines)
				}
				return nil
			})
		}
	}
	if logs := r.Logs(); strings.Contains(logs, "root") || strings.Contains(logs, "eyJ") {
		t.Errorf("the log has an unverified subject, or a token:\n%s", logs)
	}
}

func TestEnvoyLimitsTheRateOfEachSubject(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: withDocumentedEnvoy(t), Config: auditedRoutes + "check: {metadata: true}\n"})
	for _, subject := range []string{"ada", "bob"} {
		allowed := 0
		for i := range 15 { // a new token each time
			if r.Do(rig.Call{Token: r.Provider.JWT(jwt.MapClaims{"sub": subject, "aud": "api", "jti": i})}).Echo != nil {
				allowed++
			}
		}
		if allowed != 10 {
			t.Errorf("%s had %d of 15 requests allowed, want 10", subject, allowed)
		}
	}
	if strings.Contains(r.Logs(), "ada") {
		t.Error("the bridge logs a subject without log.audit")
	}
}
