package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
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

// errorRules are how one provider's exchange errors depart from the standard. They do not hold for
// its other grants, where the same code can mean something else.
type errorRules struct {
	errors map[string]Class
	// statuses classes the replies whose error code is absent or unknown.
	statuses map[int]Class
	// hints give the settings that can cause an error code, where the code alone would mislead.
	hints map[string]string
}

// refusal classes an error reply: by its code first, since providers disagree about statuses.
func (r errorRules) refusal(status int, code string) *Error {
	class, reason := standardCode(code)
	class = cmp.Or(r.errors[code], class)
	if class == "" {
		class, reason = statusClass(status, code != "")
		class = cmp.Or(r.statuses[status], class)
	}
	return &Error{
		Class:  class,
		Status: status,
		Code:   code,
		Reason: cmp.Or(r.hints[code], reason, "the request was refused"),
		// Any other 5xx, even a bare 503, can come from a crash or a proxy after the work was done.
		Unspent: status >= 300 && status < 500 || status == http.StatusServiceUnavailable && code != "",
	}
}

// standardCode reads the codes of RFC 6749 section 5.2 and RFC 8693 section 2.2.2.
func standardCode(code string) (Class, string) {
	switch code {
	case "invalid_request", "invalid_grant", "invalid_token", "access_denied":
		return Rejected, "the token was refused"
	case "server_error", "temporarily_unavailable", "slow_down":
		return Unavailable, "it cannot serve the request now"
	case "invalid_client":
		return Misconfigured, "check clientId, clientSecret and clientAuth"
	case "unauthorized_client", "unsupported_grant_type", "request_not_supported":
		return Misconfigured, "check clientId and clientSecret, and that the provider allows this grant for the client"
	case "invalid_target":
		return Misconfigured, "check exchange.audience and exchange.resource"
	case "invalid_scope":
		return Misconfigured, "check the route's scopes"
	case "unsupported_token_type":
		return Misconfigured, "check exchange.subjectTokenType and exchange.requestedTokenType"
	}
	return "", ""
}

func statusClass(status int, hasCode bool) (Class, string) {
	switch {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return Unavailable, "it cannot serve the request now"
	case status == http.StatusUnauthorized:
		return Misconfigured, "check clientId, clientSecret and clientAuth"
	case status >= 300 && status < 400:
		return Misconfigured, "a redirect is never followed; set tokenEndpoint to the final address"
	case hasCode && (status == http.StatusBadRequest || status == http.StatusForbidden):
		return Rejected, "the token was refused"
	}
	return Unusable, "that is not an OAuth reply; check tokenEndpoint or issuer"
}
