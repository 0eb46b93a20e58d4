package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const chainConfig = `
publicScheme: http
providers:
  idp: {issuer: "$ISSUER", clientId: app}
  partner: {tokenEndpoint: "$PARTNER", clientId: bridge, clientSecret: s3cret}
routes:
  - name: api
    hosts: [127.0.0.1]
    exchange:
      - {provider: idp, scopes: [read]}
      - {provider: partner, grant: jwt-bearer}
`

// partner is a second provider, for its delay and its faults. Like Keycloak, it takes each assertion once.
type partner struct {
	*rig.Rig
	calls, reused atomic.Int64
	seen          sync.Map
	// refusals are the answers to the next calls, each as a status and an error code.
	refusals chan string
}

func startChain(t *testing.T, opts rig.Options) *partner {
	p := &partner{refusals: make(chan string, 10)}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	opts.Config = strings.Replace(opts.Config, "$PARTNER", server.URL, 1)
	p.Rig = harness.Cluster(t, opts)
	return p
}

func (p *partner) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		return
	}
	p.calls.Add(1)
	time.Sleep(330 * time.Millisecond)
	subject := "the-bridge"
	if assertion := r.FormValue("assertion"); r.FormValue("grant_type") != "client_credentials" {
		subject = claims.Of(assertion).Text("sub")
		if _, again := p.seen.LoadOrStore(assertion, true); again {
			p.reused.Add(1)
			idp.Refuse(w, http.StatusBadRequest, "invalid_grant")
			return
		}
	}
	select {
	case refusal := <-p.refusals:
		var status int
		var code string
		_, _ = fmt.Sscan(refusal, &status, &code)
		idp.Refuse(w, status, code)
	default:
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 900}`, p.Provider.JWT(jwt.MapClaims{"iss": "partner", "sub": subject, "n": p.calls.Load()}))
	}
}

func TestTwoSlowStepsAreOnePendingDecision(t *testing.T) {
	p := startChain(t, rig.Options{Config: chainConfig})
	harness.Each(300, 300, func(i int) { harness.Deliver(t, p.Rig, fmt.Sprint("account-", i), rig.Call{}) })

	before := p.calls.Load()
	harness.Each(200, 200, func(int) {
		if result := harness.Deliver(t, p.Rig, "ada", rig.Call{}); result.Echo != nil && result.Echo.Claim("iss") != "partner" {
			t.Error("the application got the assertion")
		}
	})
	if first, second := p.Provider.ExchangesOf("ada"), p.calls.Load()-before; first != 1 || second != 1 {
		t.Errorf("one token cost %d and %d calls", first, second)
	}
	harness.NoDrops(t, p.Rig)
}

func TestARetryAndARefreshStartFromTheFirstStep(t *testing.T) {
	p := startChain(t, rig.Options{Config: chainConfig + "    keepWarm: 1m\ncache: {maxTTL: 5s}\n"})
	p.refusals <- "502 server_error"
	harness.Deliver(t, p.Rig, "ada", rig.Call{})
	harness.Eventually(t, 30*time.Second, func() error {
		if !strings.Contains(p.Logs(), `"provider":"partner","refresh":true,"step":2,"class":"ok"`) {
			return fmt.Errorf("no refresh yet, in %d calls", p.calls.Load())
		}
		return nil
	})
	if p.reused.Load() > 0 || p.Provider.ExchangesOf("ada") < 3 {
		t.Errorf("%d assertions were sent again, and %d made", p.reused.Load(), p.Provider.ExchangesOf("ada"))
	}
}

func TestAFailureNamesItsStepAndIsTheCallersOnlyIfItIsAboutThem(t *testing.T) {
	p := startChain(t, rig.Options{Config: chainConfig})
	p.refusals <- "400 invalid_grant"
	harness.Denied(t, p.Do(rig.Call{Token: p.Provider.APIToken("ada")}), http.StatusBadGateway, "provider_misconfigured")
	p.refusals <- "400 consent_required"
	harness.Denied(t, p.Do(rig.Call{Token: p.Provider.APIToken("bob")}), http.StatusUnauthorized, "token_rejected")
	harness.Denied(t, p.Do(rig.Call{Token: "not-a-token"}), http.StatusUnauthorized, "token_rejected")
	for _, want := range []string{"step 2 of 2, at provider partner: the provider answered 400 invalid_grant", "step 1 of 2, at provider idp"} {
		awaitLog(t, p.Rig, want)
	}

	run := harness.Doctor(t, p.Provider.APIToken("eve"), "--config", p.Bridges()[0].ConfigPath)
	if step := fmt.Sprint(run.Step(t, "Exchange")); !strings.Contains(step, "step 1 at idp ") || !strings.Contains(step, "step 2 at partner ") {
		t.Errorf("doctor says %s", step)
	}
}

func awaitLog(t *testing.T, r *rig.Rig, text string) {
	t.Helper()
	harness.Eventually(t, 10*time.Second, func() error {
		if !strings.Contains(r.Logs(), text) {
			return fmt.Errorf("the log has no %q", text)
		}
		return nil
	})
}

func TestTheBridgesOwnTokenGoesOnlyToCallersThatItHasVerified(t *testing.T) {
	const lends = "exchange: {provider: partner, grant: client-credentials}, claimHeaders: {X-User: sub}"
	p := startChain(t, rig.Options{Config: chainConfig + `
  - {name: services, hosts: 127.0.0.1, pathPrefix: /services, validate: {provider: idp, audience: bridge}, ` + lends + `}
  - {name: people, hosts: 127.0.0.1, pathPrefix: /people, login: {provider: idp}, ` + lends + `}
  - {name: out, hosts: localhost, outbound: true, ` + lends + `}
`})
	for _, caller := range []string{"ada", "bob"} {
		call := rig.Call{Target: "/services", Token: p.Provider.JWT(jwt.MapClaims{"sub": caller, "aud": "bridge"})}
		result := p.Do(call)
		if harness.Intact(t, result, call, "the-bridge"); result.Echo != nil && result.Echo.Header.Get("X-User") != caller {
			t.Errorf("X-User is %q", result.Echo.Header.Get("X-User"))
		}
	}
	if p.calls.Load() != 1 {
		t.Errorf("two callers cost %d calls", p.calls.Load())
	}
	harness.Denied(t, p.Do(rig.Call{Target: "/services", Token: p.Provider.JWT(jwt.MapClaims{"aud": "other"})}), http.StatusUnauthorized, "token_rejected")
	harness.Denied(t, p.Do(rig.Call{Target: "/people", Token: "anything"}), http.StatusUnauthorized, "login_required")
	harness.Denied(t, p.Do(rig.Call{Host: "localhost", Header: http.Header{"Authzbridge": {"outbound"}}}), http.StatusForbidden, "route_unknown")
}

func TestOnePersonsFailuresAtALaterStepAreNoOutage(t *testing.T) {
	p := startChain(t, rig.Options{Config: chainConfig})
	for range 4 {
		p.refusals <- "500 server_error"
	}
	replica := p.Bridges()[0]
	result, done := rig.Result{}, make(chan struct{})
	go func() {
		defer close(done)
		result = p.Do(rig.Call{Host: "127.0.0.1", Target: "http://" + replica.Hold + "/check/", Token: p.Provider.APIToken("ada")})
	}()
	for wasDown := false; ; time.Sleep(20 * time.Millisecond) {
		down, err := replica.Metric("authzbridge_provider_down", `provider="partner"`)
		harness.Must(t, err)
		wasDown = wasDown || down > 0
		select {
		case <-done:
			if wasDown || p.calls.Load() < 4 {
				t.Errorf("after %d calls the provider was down: %t; the request got %s", p.calls.Load(), wasDown, result)
			}
			return
		default:
		}
	}
}

func TestAnOutageAfterTheCallersAssertionIsSpentIsNotTheirFault(t *testing.T) {
	p := startChain(t, rig.Options{Config: chainConfig + "  - {name: once, hosts: localhost, exchange: {provider: partner, grant: jwt-bearer}}\n"})
	p.refusals <- "502 server_error"
	harness.Denied(t, p.Do(rig.Call{Host: "localhost", Token: p.Provider.JWT(jwt.MapClaims{"sub": "ada"})}), http.StatusServiceUnavailable, "provider_unavailable")
	if p.reused.Load() > 0 {
		t.Error("the assertion was sent again")
	}
}
