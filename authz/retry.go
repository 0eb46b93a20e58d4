package authz

import (
	"cmp"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

// The first pause is at least outageTTL, or the retry would only find the stored failure.
const (
	firstRetryDelay = 2 * outageTTL
	maxRetryDelay   = 1600 * time.Millisecond
)

// retryWhileUnavailable runs a step that needs provider, and runs it again for as long as the provider is unavailable
// and there is hope. The reply of a Pending grant is for a client that cannot wait any longer.
func (p *Patience) retryWhileUnavailable(provider dependency, step func() Grant) Grant {
	p.provider = provider
	var failure *Reply
	for retries := 0; ; retries++ {
		g := step()
		if g.Outcome == Pending {
			return p.outOfTime(failure)
		}
		if !g.Reply.retryable {
			return g
		}

		failure = new(g.Reply)
		health := provider.Health()
		if health.Outage != nil {
			failure.retryAfter = max(failure.retryAfter, health.Outage.RetryAfter)
		}
		delay := max(failure.retryAfter, backoff.Delay(retries, firstRetryDelay, maxRetryDelay))
		if health.OutageLength >= p.giveUpAfter() || failure.retryAfter >= time.Until(p.giveUpAt()) {
			return deny(*failure)
		}

		ctx, cancel := p.waitFor(delay)
		slept := backoff.Sleep(ctx, delay)
		cancel()
		if !slept {
			return p.outOfTime(failure)
		}
	}
}

// outOfTime ends a wait that brought no verdict. failure is the last one, if a try has failed.
func (p *Patience) outOfTime(failure *Reply) Grant {
	health := p.provider.Health()
	if failure == nil && health.Outage != nil {
		failure = new(ProviderFailure(health.Outage))
	}
	switch {
	case !p.displaced && time.Since(p.since) < p.giveUpAfter() && !p.lastRound:
		return Grant{Outcome: Pending, Reply: *cmp.Or(failure, new(stillPending()))}
	case failure != nil:
		return deny(*failure)
	case p.displaced && !health.Failing:
		return deny(overloaded().Because("too many requests are held; see check.maxHeld"))
	case health.Queued > 0 && !health.Failing:
		return deny(overloaded().Because("the request did not get through the queue in time; see concurrency"))
	}
	return deny(providerUnavailable().Because("the provider has not answered"))
}
