package doctor

// The diagnoses of a provider's replies. docs/operating.md lists them.

func clientRefused(detail string) Finding {
	return failed(detail, "client_refused", "The provider refuses the bridge's client. A wrong secret and a wrong client look the same.",
		"Check the credential that the message names, such as clientSecret, and that clientAuth is a method that the client allows.",
		"Check that clientId names a client that exists and may use this grant.")
}

func clientUnknown(detail string) Finding {
	return failed(detail, "client_unknown", "The provider knows no client of this name.",
		"Set exchange.clientId of the route, or clientId of the provider, to the name of the application's client.")
}

func exchangeDisabled(detail string) Finding {
	return failed(detail, "exchange_disabled", "Token exchange is switched off for the bridge's client.",
		`In Keycloak, open the client that clientId names, and turn on "Client authentication" and "Standard token exchange" (the attribute standard.token.exchange.enabled).`)
}

func audienceUnknown(detail string) Finding {
	return failed(detail, "audience_unknown", "The provider does not know an audience that the route asks for.",
		"Correct exchange.audience. In Keycloak each must be the id of an enabled client in the same realm.")
}

func audienceUnavailable(detail string) Finding {
	return failed(detail, "audience_unavailable",
		"The audience exists, but the bridge's client cannot reach it for this caller. A missing mapper and a caller who lacks a role look the same.",
		"To admit every caller, add an audience mapper for each of exchange.audience to the bridge's client.",
		"To admit only some, give them a role of the audience's client, within the scope of the bridge's client.")
}

func clientNotInAudience(detail string) Finding {
	return failed(detail, "client_not_in_audience", "The token's aud lacks the bridge's client, so the bridge may not exchange it.",
		"Add an audience mapper for the bridge's clientId to the client that the caller gets its token from, and then get a new token.")
}

func consentMissing(detail string) Finding {
	return failed(detail, "consent_missing", "The bridge's client needs each person's consent, which an exchange cannot ask for.",
		`In Keycloak, turn off "Consent required" for the client that clientId names.`)
}

func personUnknown(detail string) Finding {
	return failed(detail, "person_unknown", "The provider trusts the assertion, but has no enabled user for the person that it names.",
		"In Keycloak, link a user of that realm to the person, under the user's identity provider links.")
}

func proofRequired(detail string) Finding {
	return failed(detail, "proof_required", "The provider issues this client only tokens that are bound to a key, and the bridge passes on bearer tokens.",
		"At the provider, stop requiring DPoP of the client that clientId names.")
}

func actorRefused(detail string) Finding {
	return failed(detail, "actor_refused", "The provider gives the bridge's client no token of its own to act with.",
		"Allow the client the client credentials grant, and check actor.scopes and the client's credentials.")
}

func scopeMissing(detail string) Finding {
	return failed(detail, "scope_missing", "A scope was refused. One that the account lacks and one that is mistyped look the same.",
		"At the provider, grant the token's account each of the route's exchange.scopes for this client.",
		"Let the client ask for it. In Keycloak, add it to the client scopes of the bridge's client.",
		"Correct or remove the scope in exchange.scopes.")
}

func accessDenied(detail string) Finding {
	return failed(detail, "access_denied", "The provider denies this exchange. A missing scope and a token that is not meant for this client look the same.",
		"At the provider, grant the token's account each of the route's exchange.scopes.",
		"Use a token that this client may exchange.")
}

func tokenRejected(detail string) Finding {
	return failed(detail, "token_rejected", "The token was not accepted.",
		"Use a current token of this provider, of the kind that exchange.subjectTokenType and the route's validate expect.")
}

func settingRefused(detail string) Finding {
	return failed(detail, "provider_misconfigured", "The provider and the bridge's settings disagree.",
		"Change the setting that the Exchange step or the bridge's log names. If that step passed, the running bridge has another file or secret than this one.")
}

func replyUnusable(detail string) Finding {
	return failed(detail, "provider_reply_unusable", "The provider's reply cannot be used.",
		"Change the setting that the message names, and check preset.")
}

func accessTokenMissing(detail string) Finding {
	return failed(detail, "access_token_missing", "The provider logs people in, but issues no access token for these scopes.",
		"Add the scope of an API to login.scopes. With Azure AD B2C the client's own id is one.")
}

func keySetUnusable(detail string) Finding {
	return failed(detail, "key_set_unusable", "The address of the provider's keys answers, but with no key that can verify a token.",
		"Check jwksUrl, or the jwks_uri that the provider's discovery gives.")
}

func keyUnusable(detail string) Finding {
	return warning(detail, "key_unusable", "One of the provider's keys cannot be used, so any token that it signs is refused.",
		"At the provider, remove that key, or replace it with an RSA, EC or Ed25519 one.")
}

func tokenInvalid(detail string) Finding {
	return failed(detail, "token_invalid", "The route's validate refuses the token, before any exchange.",
		"Use a token that has what the message names, or change that setting under validate.")
}

func ruleDenied(detail string) Finding {
	return failed(detail, "rule_denied", "The route's allow rule is not true of this token and request.",
		"The bridge's log says whether it was false, or read something that is absent.")
}

func claimAbsent(detail string) Finding {
	return warning(detail, "claim_absent", "The application gets no header for a claim that no token has.",
		"Correct the name in claimHeaders, or ask for the scope that brings the claim, or add a mapper for it at the provider.")
}
