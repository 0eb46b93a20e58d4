// Package fault gives errors stable reason codes, so that doctor and /readyz never go by an error's text.
package fault

import "errors"

// Code names one cause of failure. The empty Code means that the cause is not known.
type Code string

// The causes.
const (
	CertificateUntrusted Code = "certificate_untrusted"
	// IssuerWrong means that there is no usable discovery document for the provider's issuer.
	IssuerWrong Code = "issuer_wrong"
	// KeySetUnusable means that an address answered, but with no key that can verify a token.
	KeySetUnusable Code = "key_set_unusable"
	// KeyUnusable means that one key of a set cannot be used, while others can.
	KeyUnusable Code = "key_unusable"
	// TokenInvalid means that a token fails the bridge's own validation.
	TokenInvalid Code = "token_invalid"
)

// Why a provider refuses a request.
const (
	// ClientRefused is a wrong client or a wrong credential. ClientUnknown is for a request that may carry no credential.
	ClientRefused Code = "client_refused"
	ClientUnknown Code = "client_unknown"
	// ExchangeDisabled means that the client may not exchange tokens at all.
	ExchangeDisabled Code = "exchange_disabled"
	// AudienceUnknown means that the provider has no such audience, and AudienceUnavailable that it
	// has, but not for this caller.
	AudienceUnknown     Code = "audience_unknown"
	AudienceUnavailable Code = "audience_unavailable"
	// ClientNotInAudience means that the caller's token was not issued for the bridge's client.
	ClientNotInAudience Code = "client_not_in_audience"
	ScopeMissing        Code = "scope_missing"
	ConsentMissing      Code = "consent_missing"
	PersonUnknown       Code = "person_unknown"
	AccessDenied        Code = "access_denied"
	// ProofRequired means that the client is set to get only tokens that are bound to a key.
	ProofRequired Code = "proof_required"
	// ActorRefused means that the client cannot get its own token, which is the actor's.
	ActorRefused Code = "actor_refused"
	// AccessTokenMissing means that a login or a refresh succeeded, but brought no access token.
	AccessTokenMissing Code = "access_token_missing"
)

// Why Redis cannot be used.
const (
	// RedisRefused is a wrong user or password, or a command that the ACL lacks.
	RedisRefused Code = "redis_refused"
	// RedisHelloRefused means that the server takes connections, and closes them at the command HELLO.
	RedisHelloRefused Code = "redis_hello_refused"
	RedisFull         Code = "redis_full"
)

// With returns err with a code.
func With(code Code, err error) error { return &codedError{err, code} }

type codedError struct {
	error
	code Code
}

func (e *codedError) FaultCode() Code { return e.code }

func (e *codedError) Unwrap() error { return e.error }

type coded interface {
	error
	FaultCode() Code
}

// Of returns the code of the first error in err's chain that has a FaultCode method.
func Of(err error) Code {
	if e, ok := errors.AsType[coded](err); ok {
		return e.FaultCode()
	}
	return ""
}
