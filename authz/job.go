package authz

import (
	"context"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// minGain is the least that a refresh must be able to add to an entry's life.
const minGain = 5 * time.Second

// exchangeJob joins the cache to the provider for one subject. It outlives the request, and so holds
// nothing of it but its id.
type exchangeJob struct {
	*Authorizer
	route              *route
	subject, requestID string
}

func (a *Authorizer) newExchangeJob(rt *route, r *Request, subject string) *exchangeJob {
	return &exchangeJob{a, rt, strings.Clone(subject), r.ID()}
}

// queue returns the provider's queue, as the cache sees it.
func (j *exchangeJob) queue(caller exchange.Caller) cache.Queue {
	return func(known bool, deadline func() time.Time) cache.Place {
		caller.Known, caller.Deadline = caller.Known || known, deadline
		return &queuedExchange{j.route.Exchange.Queue(j.subject, caller), j, time.Now()}
	}
}

type queuedExchange struct {
	*exchange.Turn
	job    *exchangeJob
	joined time.Time
}

func (q *queuedExchange) Err() error {
	err := q.Turn.Err()
	if err != nil {
		q.job.telemetry.ExchangeRefused(q.job.route.Exchange.Client().Name(), err)
	}
	return err
}

func (q *queuedExchange) Load(ctx context.Context, refresh bool) cache.Entry {
	return q.job.run(ctx, q.joined, refresh, q.Exchange)
}

// refresh is the cache's loader for a token that still works.
func (j *exchangeJob) refresh(ctx context.Context, refresh bool) cache.Entry {
	// A warmed token can outlive a reload, after which the provider may have new credentials.
	current := j.live.Load().Routes.exchanges()[j.route.cacheScope]
	if current == nil {
		return cache.Entry{Kind: cache.Outage, Value: encodeFailure(&exchange.Error{Reason: "the route has been removed"})}
	}
	// The provider's own timeout applies, which starts when the request is sent.
	return j.run(context.WithoutCancel(ctx), time.Now(), refresh, func(ctx context.Context) (exchange.Token, error) {
		return current.Exchange.Exchange(ctx, j.subject, true)
	})
}

// run records an exchange that was queued at began, and turns its result into an entry.
func (j *exchangeJob) run(ctx context.Context, began time.Time, refresh bool, send func(context.Context) (exchange.Token, error)) cache.Entry {
	target := j.route.Exchange
	ctx, finish := j.telemetry.BeginExchange(ctx, telemetry.Exchange{
		Provider: target.Client().Name(), Route: j.route.Name, RequestID: j.requestID, Refresh: refresh, Queued: began,
	})
	token, err := send(ctx)
	finish(err)
	if err != nil {
		return failureEntry(exchange.AsError(err))
	}

	config, now, subjectEnd := &j.live.Load().Config, time.Now(), target.SubjectExpiry(j.subject)
	entry := cache.Entry{Kind: cache.Token, Value: []byte(token.AccessToken)}
	if len(token.IDToken) <= exchange.MaxTokenBytes {
		entry.Extra = claims.Payload(token.IDToken)
	}
	entry.Expires, entry.RefreshAt = token.Schedule(now, exchange.Sooner(now.Add(config.MaxTTL), subjectEnd))
	if !subjectEnd.IsZero() && subjectEnd.Sub(entry.Expires) < minGain {
		entry.RefreshAt = time.Time{} // the subject's expiry limits it, so a refresh could not extend it
	}
	if from := target.RevocableFrom(j.subject); from.After(now) && from.Before(entry.Expires) {
		entry.RefreshAt = exchange.Sooner(entry.RefreshAt, from) // the provider may have ignored a revocation
	}
	if config.StaleIfError {
		entry.StaleUntil, _ = token.Schedule(now, subjectEnd)
	}
	return entry
}
