package exchange

import (
	"net/http"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// A refusal that may depend on the caller's token is Rejected, even if a setting is the likelier cause.
// Otherwise one caller could raise an alert. The reason then names both.

func kanidmErrors() []errorRule {
	return []errorRule{
		{code: "access_denied", verdict: verdict{Rejected, fault.ScopeMissing,
			"the account lacks one of exchange.scopes, or one is mistyped; check the client's scope maps"}},
		{code: "invalid_request", verdict: verdict{Rejected, "",
			"the token is malformed, expired, revoked, or not a service account's API token"}},
		{status: http.StatusUnauthorized, verdict: verdict{Misconfigured, fault.ClientUnknown,
			"Kanidm has no such client; check exchange.clientId, or the provider's clientId"}},
	}
}

// Keycloak gives one code to many causes, and tells them apart by fixed descriptions.
func keycloakErrors() []errorRule {
	return []errorRule{
		{description: "Standard token exchange is not enabled", verdict: verdict{Misconfigured, fault.ExchangeDisabled,
			`turn on "Standard token exchange" (standard.token.exchange.enabled) for the client that clientId names`}},
		{description: "Public client is not allowed to exchange", verdict: verdict{Misconfigured, fault.ExchangeDisabled,
			`a public client cannot exchange; turn on "Client authentication" for clientId, and set clientSecret`}},
		{description: "Audience not found", verdict: verdict{Misconfigured, fault.AudienceUnknown,
			"one of exchange.audience is no client of the realm"}},
		{description: "Client disabled", verdict: verdict{Misconfigured, fault.AudienceUnknown,
			"one of exchange.audience is a disabled client"}},
		{description: "Requested audience not available", verdict: verdict{Rejected, fault.AudienceUnavailable,
			"the bridge's client has no audience mapper for one of exchange.audience, and the caller has no role there"}},
		{description: "Client is not within the token audience", verdict: verdict{Rejected, fault.ClientNotInAudience,
			"the token's aud lacks clientId; add an audience mapper for it to the caller's client"}},
		{description: "Invalid scopes", verdict: verdict{Misconfigured, fault.ScopeMissing,
			"each of exchange.scopes must be a default or optional client scope of clientId"}},
		{description: "Missing consents", verdict: verdict{Rejected, fault.ConsentMissing,
			`the caller has not consented to the bridge's client; turn off "Consent required" for clientId`}},
		{description: "Scope offline_access not allowed", verdict: verdict{Misconfigured, "",
			"remove offline_access from exchange.scopes"}},
		{description: "Parameter 'subject_token' supports", verdict: verdict{Misconfigured, "",
			"Keycloak exchanges only access tokens; remove exchange.subjectTokenType"}},
		{description: "Parameter 'subject_token_type' required", verdict: verdict{Misconfigured, "",
			"remove exchange.subjectTokenType"}},
		{description: "requested_token_type unsupported", verdict: verdict{Misconfigured, "",
			"remove exchange.requestedTokenType"}},
		{description: "Parameter 'requested_", verdict: verdict{Misconfigured, "",
			"standard token exchange takes no requested_subject or requested_issuer; remove it from params"}},
		{description: "Parameter 'subject_issuer'", verdict: verdict{Misconfigured, "",
			"standard token exchange takes no subject_issuer; remove it from params"}},
		{description: "User not found", verdict: verdict{Rejected, fault.PersonUnknown,
			"no user of this realm is linked to the person at the assertion's issuer"}},
		{description: "User is not enabled", verdict: verdict{Rejected, fault.PersonUnknown, "the person's user in this realm is disabled"}},
		{description: "Account is not fully set up", verdict: verdict{Rejected, "", personMustAct}},
		{description: "JWT Authorization Grant is not", verdict: verdict{Misconfigured, "",
			`turn on "JWT Authorization Grant" for the client that clientId names, and for the identity provider`}},
		{description: "DPoP proof is missing", verdict: verdict{Misconfigured, fault.ProofRequired, bearerOnly}},
		{description: "HTTPS required", verdict: verdict{Misconfigured, "",
			"the realm requires HTTPS; use it in issuer, or have the proxy in front of Keycloak forward the scheme"}},
		{description: "Realm not enabled", verdict: verdict{Misconfigured, "", "the realm that issuer names is disabled"}},
		{code: "invalid_request", verdict: verdict{Rejected, "",
			"the token is expired, revoked or no access token of this realm, or its iss has another host than the bridge reaches Keycloak by"}},
	}
}

func dexErrors() []errorRule {
	return []errorRule{
		{code: "access_denied", verdict: verdict{Rejected, fault.AccessDenied, "the token is bad, or Dex cannot reach the connector's upstream"}},
		{code: "invalid_request", verdict: verdict{Misconfigured, "", "check params.connector_id"}},
	}
}

// Zitadel's exchange can only narrow the caller's token.
func zitadelErrors() []errorRule {
	return []errorRule{
		{code: "invalid_scope", verdict: verdict{Rejected, fault.ScopeMissing, "the token lacks one of exchange.scopes, or one is mistyped"}},
		{code: "invalid_target", verdict: verdict{Rejected, "", "the token's aud lacks one of exchange.audience, or one is mistyped"}},
	}
}

func auth0Errors() []errorRule {
	return []errorRule{
		{code: "too_many_attempts", verdict: verdict{Unavailable, "", cannotServe}},
		{description: "Unauthorized", status: http.StatusUnauthorized, verdict: verdict{Misconfigured, fault.ClientRefused, clientRefused}},
		{code: "access_denied", verdict: verdict{Rejected, fault.AccessDenied, "the token is bad, or clientSecret is, or the client lacks a grant"}},
		{status: http.StatusUnauthorized, verdict: verdict{Rejected, "", "the token is bad, or clientSecret is"}},
		{status: http.StatusForbidden, verdict: verdict{Rejected, "", "the token lacks a scope, or the client lacks a grant"}},
	}
}

func googleErrors() []errorRule {
	return []errorRule{
		{code: "unauthorized_client", verdict: verdict{Rejected, "", "the token fails the pool's attribute condition"}},
	}
}
