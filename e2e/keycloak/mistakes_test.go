package keycloak_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// mistake is a row of the walk-through's last table.
type mistake struct {
	change setUp
	// token is a service's, unless this is set.
	token func(*testing.T, *realm) string

	status            int
	diagnosis, remedy string
}

func inConfig(pairs ...string) setUp { return func(*testing.T, *realm) []string { return pairs } }

func inBridgeClient(change string, pairs ...string) setUp {
	return func(t *testing.T, r *realm) []string {
		r.editBridge(t, change)
		return pairs
	}
}

func withoutMappers(clientID string, pairs ...string) setUp {
	return func(t *testing.T, r *realm) []string {
		r.removeMappers(t, clientID)
		return pairs
	}
}

func mistakes() map[string]mistake {
	const operators, callers = http.StatusBadGateway, http.StatusUnauthorized
	noValidate := []string{validateLine, "\n"}
	persons := func(t *testing.T, r *realm) string { return r.personsTokens(t).AccessToken }
	return map[string]mistake{
		"a wrong secret":        {inConfig(secretLine, "clientSecret: wrong"), nil, operators, "client_refused", "clientSecret"},
		"a wrong client":        {inConfig("clientId: bridge", "clientId: brigde"), nil, operators, "client_refused", "clientId"},
		"a mistyped audience":   {inConfig("audience: [orders]", "audience: [oders]"), nil, operators, "audience_unknown", "exchange.audience"},
		"a mistyped scope":      {inConfig("orders.read", "orders.raed"), nil, operators, "scope_missing", "client scopes"},
		"exchange switched off": {inBridgeClient(`{"attributes": {"standard.token.exchange.enabled": "false"}}`), nil, operators, "exchange_disabled", "Standard token exchange"},
		"a public client":       {inBridgeClient(`{"publicClient": true}`, secretLine, ""), nil, operators, "exchange_disabled", "Client authentication"},
		"DPoP required":         {inBridgeClient(`{"attributes": {"dpop.bound.access.tokens": "true"}}`), nil, operators, "proof_required", "DPoP"},

		"consent required":                    {inBridgeClient(`{"consentRequired": true}`), persons, callers, "consent_missing", "Consent required"},
		"no mapper for the audience":          {withoutMappers("bridge"), nil, callers, "audience_unavailable", "audience mapper"},
		"no mapper for the bridge":            {withoutMappers("billing", noValidate...), nil, callers, "client_not_in_audience", "audience mapper"},
		"no mapper for the bridge, validated": {withoutMappers("billing"), nil, callers, "token_invalid", "validate"},
		"a revoked token": {nil, func(t *testing.T, r *realm) string {
			defer r.admin(t, http.MethodPost, "/users/"+r.personID(t)+"/logout", "")
			return persons(t, r)
		}, callers, "token_rejected", "current token"},
		"another host in iss": {inConfig(noValidate...), func(t *testing.T, r *realm) string {
			elsewhere := *r
			elsewhere.issuer = strings.Replace(r.issuer, "127.0.0.1", "localhost", 1)
			return elsewhere.serviceToken(t)
		}, callers, "token_rejected", "current token"},
	}
}

func (k *keycloak) testMistakes(t *testing.T) {
	for name, m := range mistakes() {
		t.Run(name, func(t *testing.T) {
			g := k.startGateway(t, rig.Options{}, m.change)
			token := g.serviceToken(t)
			if m.token != nil {
				token = m.token(t, g.realm)
			}
			code := map[int]string{http.StatusBadGateway: "provider_misconfigured", http.StatusUnauthorized: "token_rejected"}[m.status]
			harness.Denied(t, g.Do(rig.Call{Host: ordersHost, Token: token}), m.status, code)
			g.doctor(t, token).WantFailure(t, "Exchange", m.diagnosis, m.remedy)
		})
	}
	t.Run("no such realm", func(t *testing.T) {
		g := k.startGateway(t, rig.Options{Unready: true}, inConfig("/realms/corp", "/realms/corp-mistyped"))
		g.doctor(t, "").WantFailure(t, "ProvidersWarmed", "issuer_wrong", "issuer")
	})
}

func (k *keycloak) testIgnoredSettings(t *testing.T) {
	g := k.startGateway(t, rig.Options{}, inConfig("audience: [orders], ", "resource: [https://orders.example.com], "))
	token := g.deliver(t, g.serviceToken(t)).Echo.Header.Get("Authorization")
	if audience := claims.Of(strings.TrimPrefix(token, "Bearer ")).Values("aud"); len(audience) < 2 || slices.Contains(audience, "https://orders.example.com") {
		t.Errorf("want a token for every audience and not for the resource, got %q", audience)
	}

	run := g.doctor(t, "")
	run.WantHealthy(t)
	step := run.Step(t, "Configuration")
	for _, setting := range []string{"exchange.resource", "exchange.audience"} {
		if step.Diagnosis != "config_doubtful" || !strings.Contains(step.Detail, setting) || !strings.Contains(g.Logs(), setting) {
			t.Errorf("want doctor and the log to warn of %s, got %+v", setting, step)
		}
	}
}
