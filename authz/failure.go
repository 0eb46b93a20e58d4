package authz

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// Failures are stored briefly, so that waiters on every replica share them.
const (
	rejectionTTL = 5 * time.Second
	outageTTL    = 200 * time.Millisecond
	faultTTL     = time.Second
)

// failure is the stored form of an exchange.Error.
type failure struct {
	Class     exchange.Class `json:"class"`
	Reason    string         `json:"reason"`
	Fault     exchange.Fault `json:"fault,omitempty"`
	Challenge string         `json:"challenge,omitempty"`
	RetryAt   time.Time      `json:"retryAt,omitzero"`
	Final     bool           `json:"final,omitempty"`
}

// errFinal marks a failure that has used up the caller's assertion. A retry would be refused, and that
// would blame the caller for an outage.
var errFinal = errors.New("the caller's assertion is spent")

func finalFailureEntry(e *exchange.Error) cache.Entry {
	f := failure{Class: e.Class, Reason: e.Error(), Fault: e.Fault, Final: true}
	return cache.Entry{Kind: cache.Outage, Value: f.encode(), Expires: time.Now().Add(rejectionTTL)}
}

func failureEntry(e *exchange.Error) cache.Entry {
	entry := cache.Entry{Kind: cache.Outage, Value: encodeFailure(e)}
	switch e.Class {
	case exchange.Rejected:
		entry.Kind, entry.Expires = cache.Rejection, time.Now().Add(rejectionTTL)
	case exchange.Overloaded:
		// Not stored: the queue is this replica's alone, and may have room in a moment.
	case exchange.Unavailable:
		entry.Expires = time.Now().Add(max(outageTTL, e.RetryAfter))
	default:
		entry.Expires = time.Now().Add(faultTTL)
	}
	return entry
}

func encodeFailure(e *exchange.Error) []byte {
	f := failure{Class: e.Class, Reason: e.Error(), Fault: e.Fault, Challenge: e.Challenge}
	if e.RetryAfter > 0 {
		f.RetryAt = time.Now().Add(e.RetryAfter)
	}
	return f.encode()
}

func (f failure) encode() []byte {
	value, _ := json.Marshal(f) // plain fields cannot fail
	return value
}

func decodeFailure(value []byte) error {
	var f failure
	if err := json.Unmarshal(value, &f); err != nil {
		return err
	}
	e := &exchange.Error{Class: f.Class, Reason: f.Reason, Fault: f.Fault, Challenge: f.Challenge, RetryAfter: max(time.Until(f.RetryAt), 0)}
	if f.Final {
		return fmt.Errorf("%w; %w", e, errFinal)
	}
	return e
}
