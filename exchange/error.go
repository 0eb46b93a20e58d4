package exchange

import (
	"errors"
	"fmt"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/bug"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// Class says whose fault a failure is.
type Class string

// The classes of failure.
const (
	// Rejected means that the provider refuses the caller's token.
	Rejected Class = "rejected"
	// Unavailable means that the provider is down, slow or throttling.
	Unavailable Class = "unavailable"
	// Overloaded means that this client's queue is full, or too long to wait in. The provider was not asked.
	Overloaded Class = "overloaded"
	// Misconfigured means that the provider refuses the bridge's own credentials or settings.
	Misconfigured Class = "misconfigured"
	// Unusable means that the provider's reply cannot be used.
	Unusable Class = "unusable"
	// Internal means a bug in the bridge.
	Internal Class = "internal"
)

// Fault is the type of [Error.Fault].
type Fault = fault.Code

// Error is any failure of a call to the provider. It is safe to log.
type Error struct {
	Class Class
	// Status and Code are the reply's HTTP status and OAuth error code, if it got that far.
	Status int
	Code   string
	// Reason says what happened, and names the settings that can mend it.
	Reason string
	// Fault is a stable code for Reason, such as "issuer_wrong". It is empty where Class says all that is known.
	Fault Fault
	// Challenge is the claims challenge that the caller must meet, if the provider set one.
	Challenge string
	// Unspent reports that the provider certainly did not act on the request.
	Unspent bool
	// RetryAfter is how long the provider has asked to be left alone, if it has.
	RetryAfter time.Duration
	// Personal says that a rejection is about the person, who may be unknown or have to consent, and not the token.
	Personal bool
}

// FaultCode returns e.Fault, for code that knows nothing else of this package.
func (e *Error) FaultCode() Fault { return e.Fault }

// because returns e with its Fault set.
func (e *Error) because(code Fault) *Error {
	e.Fault = code
	return e
}

// NotSent reports whether the request never reached the provider.
func (e *Error) NotSent() bool { return e.Unspent && e.Status == 0 }

func (e *Error) Error() string {
	switch {
	case e.Code != "":
		return fmt.Sprintf("the provider answered %d %s: %s", e.Status, e.Code, e.Reason)
	case e.Status != 0:
		return fmt.Sprintf("the provider answered %d: %s", e.Status, e.Reason)
	}
	return e.Reason
}

// AsError returns the *Error in err. A recovered panic is Internal, and any other error counts as
// the provider being unavailable.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, bug.Err) {
		return &Error{Class: Internal, Reason: err.Error()}
	}
	return &Error{Class: Unavailable, Reason: err.Error()}
}

// unsent returns an error from before the request left.
func unsent(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Reason: fmt.Sprintf(format, args...), Unspent: true}
}
