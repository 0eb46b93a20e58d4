package exchange

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// refusing returns the options of a provider that gives every POST the same refusal.
func refusing(t *testing.T, preset string, reply errorReply) Options {
	e := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(reply.status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": reply.code, "error_description": reply.description})
		return true
	})
	return Options{Preset: preset, TokenEndpoint: e.URL, ClientID: "bridge", ClientSecret: Secret{Value: "s+s"}}
}

func exchangeError(t *testing.T, opts Options) *Error {
	_, err := newTarget(t, opts, Params{Audience: []string{"bridge"}, Scopes: []string{"read"}}).Exchange(t.Context(), jws, false)
	return AsError(err)
}

func TestARefusalNamesItsCauseAndNeverQuotesTheProvider(t *testing.T) {
	for _, c := range []struct {
		preset string
		reply  errorReply
		class  Class
		fault  Fault
		names  string
	}{
		{"keycloak", errorReply{400, "invalid_request", "Standard token exchange is not enabled for the requested client"}, Misconfigured, fault.ExchangeDisabled, "standard.token.exchange.enabled"},
		{"keycloak", errorReply{400, "invalid_client", "Public client is not allowed to exchange token"}, Misconfigured, fault.ExchangeDisabled, "Client authentication"},
		{"keycloak", errorReply{400, "invalid_client", "Audience not found"}, Misconfigured, fault.AudienceUnknown, "exchange.audience"},
		{"keycloak", errorReply{400, "invalid_request", "Requested audience not available: orders"}, Rejected, fault.AudienceUnavailable, "mapper"},
		{"keycloak", errorReply{403, "access_denied", "Client is not within the token audience"}, Rejected, fault.ClientNotInAudience, "mapper"},
		{"keycloak", errorReply{400, "invalid_scope", "Invalid scopes: read"}, Misconfigured, fault.ScopeMissing, "exchange.scopes"},
		{"keycloak", errorReply{400, "invalid_request", "Parameter 'subject_token' supports access tokens only"}, Misconfigured, "", "exchange.subjectTokenType"},
		{"keycloak", errorReply{400, "invalid_request", "requested_token_type unsupported"}, Misconfigured, "", "exchange.requestedTokenType"},
		{"keycloak", errorReply{403, "access_denied", "Realm not enabled"}, Misconfigured, "", "issuer"},
		{"keycloak", errorReply{401, "unauthorized_client", "Invalid client or Invalid client credentials"}, Misconfigured, fault.ClientRefused, "clientSecret"},
		{"keycloak", errorReply{400, "invalid_request", "Invalid token"}, Rejected, "", "expired"},
		{"keycloak", errorReply{400, "invalid_request", "Invalid token: Audience not found"}, Rejected, "", "expired"},
		{"keycloak", errorReply{500, "invalid_request", "Requested audience not available: orders"}, Unavailable, "", "cannot serve"},
		{"kanidm", errorReply{status: 401}, Misconfigured, fault.ClientUnknown, "clientId"},
		{"okta", errorReply{400, "invalid_dpop_proof", "The DPoP proof JWT header is missing."}, Misconfigured, fault.ProofRequired, "DPoP"},
		{"auth0", errorReply{401, "access_denied", "Unauthorized"}, Misconfigured, fault.ClientRefused, "clientSecret"},
		{"generic", errorReply{400, "invalid_request", "Audience not found"}, Rejected, "", "token"},
	} {
		e := exchangeError(t, refusing(t, c.preset, c.reply))
		if e.Class != c.class || e.Fault != c.fault || !strings.Contains(e.Reason, c.names) {
			t.Errorf("%s, %v: want %s and %q, naming %s; got %+v", c.preset, c.reply, c.class, c.fault, c.names, *e)
		}
		if c.reply.description != "" && strings.Contains(e.Error(), c.reply.description) {
			t.Errorf("the description is in %q", e)
		}
	}
}

func TestARefusedClientIsToldOfNoCredentialThatWasNotSent(t *testing.T) {
	kanidm := refusing(t, "kanidm", errorReply{status: 401})
	assertion := refusing(t, "generic", errorReply{status: 401, code: "invalid_client"})
	assertion.ClientAssertion = Secret{Value: "signed"}
	for want, opts := range map[string]Options{"clientId": kanidm, "clientAssertion": assertion} {
		if reason := exchangeError(t, opts).Reason; !strings.Contains(reason, want) || strings.Contains(reason, "clientSecret") {
			t.Errorf("want %s and no clientSecret, got %q", want, reason)
		}
	}
}

func TestNoOverrideHoldsA5xxAgainstTheToken(t *testing.T) {
	opts := refusing(t, "generic", errorReply{status: 500, code: "server_error"})
	opts.Errors = map[string]Class{"server_error": Rejected}
	if e := exchangeError(t, opts); e.Class != Unavailable {
		t.Errorf("got %+v", *e)
	}
}

func TestARefreshIsJudgedByDescriptionsButNotByTheCodesOfAnExchange(t *testing.T) {
	for _, c := range []struct {
		preset string
		reply  errorReply
		want   Class
	}{
		{"generic", errorReply{status: 401, code: "token_inactive"}, Rejected},
		{"dex", errorReply{status: 400, code: "invalid_request"}, Rejected},
		{"dex", errorReply{status: 500, code: "invalid_request"}, Unavailable},
		{"auth0", errorReply{401, "access_denied", "Unauthorized"}, Misconfigured},
		{"keycloak", errorReply{403, "invalid_request", "HTTPS required"}, Misconfigured},
	} {
		_, err := newClient(t, refusing(t, c.preset, c.reply)).Grant(t.Context(), url.Values{"grant_type": {"refresh_token"}})
		if classOf(err) != c.want {
			t.Errorf("%s, %v: want %s, got %s", c.preset, c.reply, c.want, classOf(err))
		}
	}
}

func TestALoginThatBringsNoAccessTokenPointsAtTheScopes(t *testing.T) {
	e := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = io.WriteString(w, `{"id_token":"`+jws+`","token_type":"Bearer"}`)
		return true
	})
	_, err := newClient(t, Options{TokenEndpoint: e.URL}).Grant(t.Context(), url.Values{"grant_type": {"authorization_code"}})
	if fault.Of(err) != fault.AccessTokenMissing || !strings.Contains(err.Error(), "login.scopes") || strings.Contains(err.Error(), "issuer") {
		t.Errorf("got %v", err)
	}
}
