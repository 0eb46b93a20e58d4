package authz

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// Failures are stored briefly, so that waiters on every replica share them.
const (
	rejectionTTL = 5 * time.Second
	outageTTL    = time.Second
)

// minGain is the least that a refresh must be able to add to an entry's life.
const minGain = 5 * time.Second

// loader returns the exchange itself. It outlives the request, and so holds nothing of it but its id.
func (a *Authorizer) loader(rt *route, r *Request, subject string) cache.Loader {
	requestID, subject := r.ID(), strings.Clone(subject)
	return func(ctx context.Context, refresh bool) cache.Entry {
		// A warmed token can outlive a reload, after which the provider may have new credentials.
		s := a.live.Load()
		target := rt.Exchange
		if current := s.Routes.exchanges[rt.cacheScope]; refresh && current != nil {
			target = current.Exchange
		} else if refresh {
			return cache.Entry{Kind: cache.Outage, Value: encodeFailure(&exchange.Error{Reason: "the route has been removed"})}
		}

		ctx, finish := a.telemetry.BeginExchange(ctx, telemetry.Exchange{
			Provider: target.Client().Name(), Route: rt.Name, RequestID: requestID, Refresh: refresh,
		})
		token, err := target.Exchange(ctx, subject, refresh)
		finish(err)
		if err != nil {
			return failureEntry(exchange.AsError(err))
		}

		now := time.Now()
		limit, subjectEnd := now.Add(s.MaxTTL), target.SubjectExpiry(subject)
		entry := cache.Entry{Kind: cache.Token, Value: []byte(token.AccessToken)}
		entry.Expires, entry.RefreshAt = token.Schedule(now, exchange.Sooner(limit, subjectEnd))
		if !subjectEnd.IsZero() && subjectEnd.Sub(entry.Expires) < minGain {
			entry.RefreshAt = time.Time{} // the subject's expiry limits it, so a refresh could not extend it
		}
		return entry
	}
}

func failureEntry(e *exchange.Error) cache.Entry {
	entry := cache.Entry{Kind: cache.Outage, Value: encodeFailure(e)}
	switch e.Class {
	case exchange.Rejected:
		entry.Kind, entry.Expires = cache.Rejection, time.Now().Add(rejectionTTL)
	case exchange.Overloaded:
		// Not stored: the queue is this replica's alone, and may have room in a moment.
	default:
		entry.Expires = time.Now().Add(outageTTL)
	}
	return entry
}

// failure is the stored form of an exchange.Error.
type failure struct {
	Class     exchange.Class `json:"class"`
	Reason    string         `json:"reason"`
	Challenge string         `json:"challenge,omitempty"`
}

func encodeFailure(e *exchange.Error) []byte {
	value, _ := json.Marshal(failure{e.Class, e.Error(), e.Challenge}) // plain fields cannot fail
	return value
}

func decodeFailure(value []byte) error {
	var f failure
	if err := json.Unmarshal(value, &f); err != nil {
		return err
	}
	return &exchange.Error{Class: f.Class, Reason: f.Reason, Challenge: f.Challenge}
}
