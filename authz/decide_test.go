package authz

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/cache"
)

func jwtOf(payload string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".c2ln"
}

// provider answers every exchange alike.
func provider(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnEntryLivesForTheLeastOfItsLimits(t *testing.T) {
	in := func(seconds int64) string { return jwtOf(fmt.Sprintf(`{"exp":%d}`, time.Now().Unix()+seconds)) }
	for name, c := range map[string]struct {
		subject, reply string
		kind           cache.Kind
		life           time.Duration
		refreshes      bool
	}{
		"expires_in":                  {"s", `{"access_token":"t","expires_in":100}`, cache.Token, 90 * time.Second, true},
		"the token's own expiry":      {"s", `{"access_token":"` + in(200) + `","expires_in":900}`, cache.Token, 180 * time.Second, true},
		"maxTTL":                      {"s", `{"access_token":"t","expires_in":9000}`, cache.Token, 870 * time.Second, true},
		"the subject's expiry":        {in(40), `{"access_token":"t","expires_in":900}`, cache.Token, 36 * time.Second, false},
		"a skew worth winning back":   {in(300), `{"access_token":"t","expires_in":900}`, cache.Token, 270 * time.Second, true},
		"never longer by the subject": {in(9000), `{"access_token":"t","expires_in":100}`, cache.Token, 90 * time.Second, true},
		"a rejection":                 {"s", `{"error":"invalid_grant"}`, cache.Rejection, 5 * time.Second, false},
		"an outage":                   {"s", `{"error":"server_error"}`, cache.Outage, 200 * time.Millisecond, false},
		"a fault of the settings":     {"s", `{"error":"invalid_client"}`, cache.Outage, time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAuthorizer(t, Config{}, protected(t, provider(t, http.StatusOK, c.reply)))
			rt := a.live.Load().Routes.sites["api.test"].routes[0]
			e := a.newExchangeJob(rt, request("GET", "", ""), exchangeSubject{token: c.subject}).refresh(t.Context(), false)
			if life := time.Until(e.Expires); e.Kind != c.kind || life > c.life || life < c.life*7/10 || e.RefreshAt.IsZero() == c.refreshes {
				t.Errorf("got kind %d for %s, to be refreshed at %s", e.Kind, life, e.RefreshAt)
			}
		})
	}
}

func TestClaimsComeFromTheIssuedTokenAndNeverFromAnUnverifiedSubject(t *testing.T) {
	issued := jwtOf(`{"sub":" pad ","n":12345678901234567890,"realm":{"roles":["a","b"]},"big":"` + strings.Repeat("x", 17<<10) + `"}`)
	decide := func(claimHeaders map[string]string) Decision {
		route := protected(t, provider(t, http.StatusOK, `{"access_token":"`+issued+`"}`))
		route.ClaimHeaders = claimHeaders
		return newAuthorizer(t, Config{}, route).Decide(t.Context(),
			request("GET", "api.test", "/", "authorization", "bearer  "+jwtOf(`{"role":"admin"}`)), time.Minute)
	}

	d := decide(map[string]string{"N": "n", "Role": "role", "Roles": "realm.roles", "Sub": "sub"})
	want := []Header{{"authorization", "Bearer " + issued}, {"n", "12345678901234567890"}, {"roles", "a,b"}, {"sub", "%20pad%20"}}
	if !slices.Equal(d.Set, want) || !slices.Equal(d.Remove, []string{"role"}) {
		t.Errorf("got %.80q, less %q", d.Set, d.Remove)
	}
	if d := decide(map[string]string{"Big": "big"}); d.Outcome != Deny || d.Reply.Code != "claims_too_large" || d.Set != nil {
		t.Errorf("got %+v", d.Reply)
	}
}

func TestAClaimsChallengeReachesTheCallerAsText(t *testing.T) {
	a := newAuthorizer(t, Config{}, protected(t, provider(t, http.StatusBadRequest, `{"error":"invalid_grant","claims":"\"\r\n"}`)))
	d := a.Decide(t.Context(), asCaller("GET"), time.Minute)
	if got := d.Reply.Header.Get("WWW-Authenticate"); got != `Bearer error="insufficient_claims", claims="Ig0K"` {
		t.Errorf("got %q", got)
	}
}

func TestCORSAdmitsOnlyItsOriginsAndAnswersTheirPreflights(t *testing.T) {
	route := protected(t, "https://id.test")
	route.CORS = &CORS{AllowOrigins: []string{"HTTPS://App.test:443/", "https://*.example.com"}, AllowCredentials: true}
	a := newAuthorizer(t, Config{}, route)

	for origin, allowed := range map[string]bool{
		"https://app.test": true, "https://a.b.example.com": true,
		"http://app.test": false, "https://app.test:8443": false, "https://example.com": false, "https://evilexample.com": false,
		"https://evil.test/.example.com": false, "null": false,
	} {
		preflight := a.Decide(t.Context(), request("OPTIONS", "api.test", "/", "origin", origin, "access-control-request-method", "PUT"), 0)
		if preflight.Outcome != Deny || (preflight.Reply.Status == http.StatusNoContent) != allowed {
			t.Errorf("%s: the preflight got %+v", origin, preflight)
		}
		for _, target := range []string{"/", "/../x", "/#"} {
			d := a.Decide(t.Context(), request("GET", "api.test", target, "origin", origin), 0)
			if (d.CORS.Get("Access-Control-Allow-Origin") == origin) != allowed || (d.CORS.Get("Access-Control-Allow-Credentials") != "") != allowed {
				t.Errorf("%s: the %s has %v", origin, d.Reply.Code, d.CORS)
			}
		}
	}
}

func TestAPreflightCannotBorrowAnotherMethodsRoute(t *testing.T) {
	a := newAuthorizer(t, Config{}, protected(t, "https://id.test"), public("reads", "api.test", "", "GET"))
	d := a.Decide(t.Context(), request("OPTIONS", "api.test", "/", "origin", "https://app.test", "access-control-request-method", "GET"), 0)
	if d.Reply.Code != "token_missing" {
		t.Errorf("got %+v", d)
	}
}

func TestAPageShowsUsersTextAsText(t *testing.T) {
	r := request("GET", "api.test", `/"><script>`, "accept", "text/html", "x-request-id", "<script>")
	d := Decision{Reply: malformed("<script>")}
	d.Reply.Retry = r.ReturnURL()
	if header, body := d.render(&Table{}, r); strings.Contains(string(body), "<script") || !strings.HasPrefix(header.Get("Content-Type"), "text/html") {
		t.Errorf("got %s", body)
	}
}
