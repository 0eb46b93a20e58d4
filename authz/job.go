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

const (
	// minGain is the least that a refresh must be able to add to an entry's life.
	minGain = 5 * time.Second
	// stepWait is the longest that a later step waits for its turn. After that the chain starts over,
	// since an assertion lives only briefly.
	stepWait = 8 * time.Second
	// maxStale keeps a token from outlasting the memory of its revocation.
	maxStale = 24 * time.Hour
)

// exchangeJob joins the cache to the provider for one subject. It outlives the request, and so holds
// nothing of it but its id.
type exchangeJob struct {
	*Authorizer
	route              *route
	subject, requestID string
	// idToken is that of the session that subject is from, if it is.
	idToken string
}

func (a *Authorizer) newExchangeJob(rt *route, r *Request, subject exchangeSubject) *exchangeJob {
	return &exchangeJob{a, rt, strings.Clone(subject.token), r.ID(), strings.Clone(subject.idToken)}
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
		q.job.telemetry.ExchangeRefused(q.job.route.chain.Name(), err)
		return q.job.route.chain.naming(0, exchange.AsError(err))
	}
	return nil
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
	again := *j
	again.route = current
	// The provider's own timeout applies, which starts when the request is sent.
	return again.run(context.WithoutCancel(ctx), time.Now(), refresh, again.sendNow)
}

// sender sends one step's request.
type sender func(context.Context) (exchange.Token, error)

func (j *exchangeJob) sendNow(ctx context.Context) (exchange.Token, error) {
	return j.route.Exchange.Exchange(ctx, j.subject, true)
}

// run makes an entry. first sends the first step, which was queued at queued.
func (j *exchangeJob) run(ctx context.Context, queued time.Time, refresh bool, first sender) cache.Entry {
	entry := j.runChain(ctx, queued, refresh, first)
	if j.cache.Revoked(entry.Origin) && !j.route.Exchange.SpendsSubject() { // while it ran, so the provider may have answered before it knew
		clear(entry.Value)
		entry = j.runChain(ctx, time.Now(), refresh, j.sendNow)
	}
	if j.cache.Revoked(entry.Origin) {
		clear(entry.Value)
		return failureEntry(&exchange.Error{Class: exchange.Rejected, Reason: revokedReason})
	}
	return entry
}

// runChain always starts from the first step, and keeps nothing that one step hands to the next.
func (j *exchangeJob) runChain(ctx context.Context, queued time.Time, refresh bool, send sender) cache.Entry {
	c, began, subject := &j.route.chain, time.Now(), j.subject
	var tokens []exchange.Token
	for i, step := range c.steps {
		if i > 0 {
			subject = tokens[i-1].AccessToken
			send, queued = j.laterStep(step, subject, began), time.Now()
		}
		record := telemetry.Exchange{Provider: step.Client().Name(), Route: j.route.Name, RequestID: j.requestID, Refresh: refresh, Queued: queued}
		if len(c.steps) > 1 {
			record.Step = i + 1
		}
		stepCtx, finish := j.telemetry.BeginExchange(ctx, record)
		token, err := send(stepCtx)
		if err == nil && token.AccessToken == j.subject {
			err = &exchange.Error{Class: exchange.Unusable, Reason: "the provider returned the caller's own token"}
		}
		if err != nil {
			e := c.blame(i, subject, exchange.AsError(err))
			finish(e)
			if j.route.Exchange.SpendsSubject() && (i > 0 || !e.Unspent) && e.Class != exchange.Rejected {
				return finalFailureEntry(c.naming(i, e))
			}
			return failureEntry(c.naming(i, e))
		}
		finish(nil)
		tokens = append(tokens, token)
	}
	return j.entryFor(tokens, began)
}

// laterStep goes ahead of strangers in the queue, since an earlier step has vouched for the caller.
func (j *exchangeJob) laterStep(step *exchange.Target, subject string, since time.Time) sender {
	return func(ctx context.Context) (exchange.Token, error) {
		deadline := time.Now().Add(stepWait)
		turn := step.Queue(subject, exchange.Caller{
			Known: true, Admitted: true, SkipDelay: true, Since: since, Original: j.subject,
			GiveUpAfter: j.live.Load().Check.GiveUpAfter,
			Deadline:    func() time.Time { return deadline },
		})
		defer turn.Leave()
		select {
		case <-turn.Ready():
			return turn.Exchange(ctx)
		case <-time.After(stepWait):
			return exchange.Token{}, &exchange.Error{Class: exchange.Unavailable, Reason: "timed out in the queue for the provider; see concurrency"}
		}
	}
}

// entryFor takes the token of each step.
func (j *exchangeJob) entryFor(tokens []exchange.Token, began time.Time) cache.Entry {
	first, last := j.route.Exchange, tokens[len(tokens)-1]
	entry := cache.Entry{Kind: cache.Token, Value: []byte(last.AccessToken), Origin: j.originOf(tokens, began)}
	if len(last.IDToken) <= exchange.MaxTokenBytes {
		entry.Extra = claims.Payload(last.IDToken)
	}

	config, now, subjectEnd := &j.live.Load().Config, time.Now(), first.SubjectExpiry(j.subject)
	end := subjectEnd
	for i, next := range j.route.Then {
		if !next.SpendsSubject() { // an assertion has only to last until it is redeemed
			end = exchange.Sooner(end, tokens[i].Expires)
		}
	}
	entry.Expires, entry.RefreshAt = last.Schedule(now, exchange.Sooner(now.Add(config.MaxTTL), end))
	if first.SpendsSubject() || !subjectEnd.IsZero() && subjectEnd.Sub(entry.Expires) < minGain {
		entry.RefreshAt = time.Time{} // the subject is spent or about to end, so a refresh could gain nothing
	}
	if from := first.RevocableFrom(j.subject); from.After(now) && from.Before(entry.Expires) {
		entry.RefreshAt = exchange.Sooner(entry.RefreshAt, from) // the provider may have ignored a revocation
	}
	if config.StaleIfError {
		entry.StaleUntil, _ = last.Schedule(now, exchange.Sooner(end, now.Add(maxStale)))
	}
	return entry
}
