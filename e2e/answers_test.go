package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const answersConfig = `
providers:
  idp: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app, timeout: 1s}
routes:
  - {name: api, hosts: [127.0.0.1, "*.example.com"], exchange: {provider: idp, scopes: [read]}}
  - {name: health, hosts: [127.0.0.1], pathPrefix: /healthz, public: true}
  - {name: basic, hosts: [127.0.0.1], pathPrefix: /basic, public: true, keepAuthorization: true}
  - {name: narrow, hosts: [narrow.example.com], pathPrefix: /only, exchange: {provider: idp, scopes: [read]}}
  - {name: stranger, hosts: [stranger.test], exchange: {provider: idp, scopes: [read], clientId: unknown}}
`

// sendRaw writes a request byte for byte, for what Go's client would refuse or tidy.
func sendRaw(t *testing.T, r *rig.Rig, request string) rig.Result {
	t.Helper()
	conn, err := net.Dial("tcp", r.Envoy.Address)
	harness.Must(t, err)
	defer conn.Close()
	harness.Must(t, conn.SetDeadline(time.Now().Add(12*time.Second)))
	_, err = io.WriteString(conn, strings.ReplaceAll(request, "\n", "\r\n"))
	harness.Must(t, err)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	harness.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return rig.Result{Err: err, Status: resp.StatusCode, Header: resp.Header, Body: body, Code: resp.Header.Get(authz.CodeHeader)}
}

func TestEachBadRequestGetsItsAnswer(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: answersConfig})
	good := r.Provider.APIToken("good")
	authorization := func(values ...string) rig.Call { return rig.Call{Header: http.Header{"Authorization": values}} }

	for name, c := range map[string]struct {
		call            rig.Call
		status          int
		code, challenge string
	}{
		"no token":            {rig.Call{}, 401, "token_missing", "Bearer"},
		"another scheme":      {authorization("Basic dXNlcjpwYXNz"), 401, "token_missing", "Bearer"},
		"a rejected token":    {rig.Call{Token: "garbage"}, 401, "token_rejected", `Bearer error="invalid_token"`},
		"an expired token":    {rig.Call{Token: r.Provider.APITokenWith("old", jwt.MapClaims{"expiry": 1})}, 401, "token_rejected", `Bearer error="invalid_token"`},
		"an unknown host":     {rig.Call{Host: "example.com", Token: good}, 403, "route_unknown", ""},
		"no fallback host":    {rig.Call{Host: "narrow.example.com", Target: "/other", Token: good}, 403, "route_unknown", ""},
		"half a segment":      {rig.Call{Target: "/healthzz"}, 401, "token_missing", "Bearer"},
		"a malformed host":    {rig.Call{Host: "a..example.com", Token: good}, 400, "request_malformed", ""},
		"two tokens":          {authorization("Bearer "+good, "Bearer "+good), 400, "credential_repeated", ""},
		"a space in a token":  {rig.Call{Token: "a b"}, 400, "request_malformed", ""},
		"a token over 32 KiB": {rig.Call{Token: strings.Repeat("a", 32<<10+1)}, 400, "token_too_large", ""},
		"a long target":       {rig.Call{Target: "/" + strings.Repeat("a", 16<<10), Token: good}, 414, "target_too_long", ""},
		"an unknown client":   {rig.Call{Host: "stranger.test", Token: good}, 502, "provider_misconfigured", ""},
		"no such endpoint":    {rig.Call{Target: "/_bridge/check/", Token: good}, 404, "not_found", ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := r.Do(c.call)
			harness.Denied(t, result, c.status, c.code)
			if got := result.Header.Get("WWW-Authenticate"); got != c.challenge {
				t.Errorf("want the challenge %q, got %q", c.challenge, got)
			}
		})
	}
	if hits := r.App.Hits(); hits != 0 {
		t.Errorf("%d denied requests reached the application", hits)
	}
	logged(t, r, `"code":"provider_misconfigured"`, "check clientId")
	harness.NoDrops(t, r)
}

func TestEachProviderFaultGetsItsAnswer(t *testing.T) {
	// Each fault gets new replicas. One that has seen an outage refuses at once, without meeting the next fault.
	var r *rig.Rig
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", r.URL()+"/healthz")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}

	for name, c := range map[string]struct {
		fault  http.HandlerFunc
		status int
		code   string
	}{
		"a proxy's error page":    {reply(502, "<html>Bad Gateway</html>"), 503, "provider_unavailable"},
		"overload sent as a 400":  {reply(400, `{"error":"server_error"}`), 503, "provider_unavailable"},
		"throttling":              {reply(429, ""), 503, "provider_unavailable"},
		"no answer":               {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 503, "provider_unavailable"},
		"a broken connection":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 503, "provider_unavailable"},
		"a wrong secret":          {reply(401, `{"error":"invalid_client"}`), 502, "provider_misconfigured"},
		"a redirect":              {reply(307, ""), 502, "provider_misconfigured"},
		"a page sent as a 200":    {reply(200, "<html>Welcome</html>"), 502, "provider_reply_unusable"},
		"a line break in a token": {reply(200, `{"access_token":"a\r\nX-Admin: 1"}`), 502, "provider_reply_unusable"},
		"a reply over 1 MiB":      {reply(200, `{"access_token":"a"}`+strings.Repeat(" ", 1<<20)), 502, "provider_reply_unusable"},
		"a token that cannot outlive the redirect": {func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(250 * time.Millisecond)
			reply(200, `{"access_token":"a","expires_in":0.1}`)(w, r)
		}, 502, "provider_reply_unusable"},
	} {
		t.Run(name, func(t *testing.T) {
			r = harness.Cluster(t, rig.Options{Config: answersConfig})
			r.Provider.Set(func(o *idp.Options) {
				o.Intercept = func(w http.ResponseWriter, req *http.Request) bool { c.fault(w, req); return true }
			})
			harness.Denied(t, r.Do(rig.Call{Token: r.Provider.APIToken(name)}), c.status, c.code)
			if hits := r.App.Hits(); hits != 0 {
				t.Errorf("%d requests reached the application", hits)
			}
			harness.NoDrops(t, r)
		})
	}
}

func TestAFullQueueIsA503AndNotATicket(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: strings.Replace(answersConfig, "timeout: 1s", "concurrency: 1, queue: 1", 1)})
	arrived, release := holdExchanges(r)
	defer release()
	send := func(account string) rig.Result {
		return r.Do(rig.Call{Token: r.Provider.APIToken(account), NoFollow: true})
	}

	harness.Denied(t, send("running"), http.StatusFound, "exchange_pending")
	<-arrived
	harness.Denied(t, send("queued"), http.StatusFound, "exchange_pending")
	harness.Denied(t, send("overflow"), http.StatusServiceUnavailable, "provider_overloaded")
}

func TestWhatCannotSurviveARedirectGetsA503AndARetryFindsTheTokenWarm(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	for name, head := range map[string]string{
		"a streamed body":    "POST / HTTP/1.1\nTransfer-Encoding: chunked",
		"a body over 64 MiB": fmt.Sprint("PUT / HTTP/1.1\nContent-Length: ", 64<<20+1),
		"a WebSocket":        "GET / HTTP/1.1\nConnection: Upgrade\nUpgrade: websocket",
		"a gRPC-Web call":    "POST /a.B/C HTTP/1.1\nContent-Length: 0\nContent-Type: application/grpc-web",
	} {
		t.Run(name, func(t *testing.T) {
			result := sendRaw(t, r, head+"\nHost: localhost\nAuthorization: Bearer "+r.Provider.APIToken(name)+"\n\n")
			harness.Denied(t, result, http.StatusServiceUnavailable, "exchange_pending")

			harness.Deliver(t, r, name, rig.Call{})
			if n := r.Provider.ExchangesOf(name); n != 1 {
				t.Errorf("the first exchange should have run on, but there were %d", n)
			}
		})
	}
}

func TestRequestsAtEachLimitArrive(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})

	harness.Deliver(t, r, "long-target", rig.Call{Target: "/" + strings.Repeat("a", 16<<10-1)})
	harness.Deliver(t, r, "large-body", rig.Call{Method: http.MethodPost, Body: make([]byte, 100_000)})
	token := r.Provider.APITokenWith("long-token", jwt.MapClaims{"label": strings.Repeat("a", 24_300)})
	if len(token) < 32_000 {
		t.Fatalf("the token has only %d bytes", len(token))
	}
	harness.Deliver(t, r, "long-token", rig.Call{Token: token})
}

func TestAGatewayThatForwardsALargeBodyStillGetsAnAnswer(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: func(yaml string) string {
		yaml = strings.ReplaceAll(yaml, "transport_api_version: V3", "with_request_body: {max_request_bytes: 8000000, pack_as_bytes: true}")
		return harness.CheckTimeout(10 * time.Second)(yaml)
	}})
	harness.Denied(t, r.Do(rig.Call{Method: http.MethodPost, Body: make([]byte, 5<<20)}), http.StatusUnauthorized, "token_missing")
}

func TestAPublicRouteRemovesAuthorizationUnlessItKeepsIt(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: answersConfig})
	for target, want := range map[string]string{"/healthz": "", "/healthz/deep?x": "", "/basic": "Bearer secret"} {
		if result := r.Do(rig.Call{Target: target, Token: "secret"}); result.Echo == nil || result.Echo.Header.Get("Authorization") != want {
			t.Errorf("%s: want Authorization %q, got %s", target, want, result)
		}
	}
}

func TestOddPathsQueriesAndHostsArriveUntouchedAfterTheRedirect(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: answersConfig})
	calls := []rig.Call{
		{Target: "/a%2Fb/c;v=1/d+e"}, {Target: "/a//b/"}, {Target: "/caf%C3%A9/%20/.well/..."},
		{Target: "/?a&b=&c=%2f%2E..&d=1+2&d=/../x&t=mine"}, {Target: "/?next=%0d%0aSet-Cookie:%20a=b"},
		{Target: "//other.test/x"}, {Target: "///x"},
		{Host: "API.Example.COM:8443"}, {Host: "deep.api.example.com."},
	}
	harness.Each(len(calls), len(calls), func(i int) {
		result := harness.Deliver(t, r, fmt.Sprint("odd-", i), calls[i])
		if e := result.Echo; e != nil && (len(result.Hops) < 3 || strings.Contains(e.Header.Get("Referer"), "_bridge")) {
			t.Errorf("%+v: want a redirect and no ticket upstream, got %+v and Referer %q", calls[i], result.Hops, e.Header.Get("Referer"))
		}
	})
}

func TestAPathThatApplicationsReadInDifferentWaysIsRefused(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: answersConfig})
	for _, target := range []string{
		"/healthz/../admin", "/healthz/%2e%2E/admin", "/healthz/..;/admin", `/healthz/..\admin`, "/healthz/x%2f..%2f..%2fadmin",
		"/./healthz", "/HEALTHZ", "/%68ealthz", "//healthz", "/healthz;x", "/healthz%2Fx",
	} {
		t.Run(target, func(t *testing.T) {
			harness.Denied(t, sendRaw(t, r, "GET "+target+" HTTP/1.1\nHost: 127.0.0.1\n\n"), http.StatusBadRequest, "path_ambiguous")
		})
	}
}

func TestBytesThatAreNotUTF8NeverBreakACheck(t *testing.T) {
	r := harness.Start(t, rig.Options{})
	for _, request := range []string{
		"GET /?q=\xff HTTP/1.1\nHost: localhost\n\n",
		"GET /caf\xe9 HTTP/1.1\nHost: localhost\n\n",
		"GET / HTTP/1.1\nHost: localhost\nX-Name: \xff\nCookie: a=\xfe\n\n",
	} {
		// Envoy may refuse one itself, with a 400 of its own.
		if result := sendRaw(t, r, request); result.Code != "token_missing" && result.Status != http.StatusBadRequest {
			t.Errorf("%q got %s", request, result)
		}
	}
	harness.NoDrops(t, r)
}

func TestAGatewayThatChecksTheSlowPathIsToldSo(t *testing.T) {
	r := harness.Start(t, rig.Options{EditEnvoy: func(yaml string) string {
		return strings.Replace(yaml, "path_separated_prefix: /_bridge", "path: /unused", 1)
	}})
	harness.Denied(t, r.Do(rig.Call{Token: r.Provider.APIToken("cold")}), http.StatusForbidden, "bridge_route_missing")
}
