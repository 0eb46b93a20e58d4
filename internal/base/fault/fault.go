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
