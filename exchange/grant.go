package exchange

import (
	"cmp"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// GrantType is the way in which a [Target] asks for its token.
type GrantType string

// The grants.
const (
	// TokenExchange swaps the subject for another token (RFC 8693).
	TokenExchange GrantType = "token-exchange"
	// JWTBearer presents the subject as an assertion (RFC 7523).
	JWTBearer GrantType = "jwt-bearer"
	// ClientCredentials asks for the client's own token, and sends no subject.
	ClientCredentials GrantType = "client-credentials"
)

// parameters returns the value of grant_type, which is empty for an unknown grant, and the name of the
// parameter that holds the subject.
func (g GrantType) parameters() (grantType, subject string) {
	switch g {
	case TokenExchange:
		return "urn:ietf:params:oauth:grant-type:token-exchange", "subject_token"
	case JWTBearer:
		return "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion"
	case ClientCredentials:
		return "client_credentials", ""
	}
	return "", ""
}

// forGrant returns the part of the preset that holds for g. Most of it is about its usual grant alone.
func (p *preset) forGrant(g GrantType) *preset {
	if g == cmp.Or(p.grant, TokenExchange) {
		return p
	}
	return &preset{ignored: p.ignoredByOtherGrants}
}

// Grant returns the target's grant, with the preset's default applied.
func (t *Target) Grant() GrantType { return t.grant }

// SpendsSubject reports whether the subject is an assertion, which the provider may take only once.
func (t *Target) SpendsSubject() bool { return t.grant == JWTBearer && !t.preset.reusesAssertions }

// TakesIDToken reports whether the subject is to be a person's ID token, as it is for an ID-JAG.
func (t *Target) TakesIDToken() bool {
	return t.form.Get("subject_token_type") == tokenTypePrefix+"id_token" && t.form.Get("requested_token_type") == tokenTypePrefix+"id-jag"
}

// aboutPerson reports whether a rejection is about the person, and not the token that stands for them.
func aboutPerson(v verdict) bool {
	return v.reason == personMustAct || slices.Contains(
		[]Fault{fault.AccessDenied, fault.ConsentMissing, fault.AudienceUnavailable, fault.ScopeMissing, fault.PersonUnknown}, v.fault)
}

// OfOwnToken returns e as it stands if the subject that was sent is not the caller's token, but one that
// the bridge got in an earlier step. Its rejection is then the caller's fault only if it is Personal.
func (e *Error) OfOwnToken(subject string) *Error {
	if e.Class != Rejected || e.Personal {
		return e
	}
	own := *e
	if expires := claims.Of(subject).Time("exp"); !expires.IsZero() && time.Now().After(expires) {
		own.Class, own.Reason = Unavailable, "the token from the step before had expired by the time it was sent"
		return &own
	}
	own.Class, own.Challenge = Misconfigured, ""
	own.Reason = "it refuses the token from the step before; check that step's audience, and that this provider trusts its issuer (" + e.Reason + ")"
	return &own
}
