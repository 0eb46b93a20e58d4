package authz

import (
	"context"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// failingPoll is how often a request that could take a stale token looks at its provider's health.
const failingPoll = 250 * time.Millisecond

// failsFirst waits, and reports whether the provider was seen to fail before fetch or ctx ended.
func failsFirst(ctx context.Context, provider dependency, fetch *cache.Fetch) bool {
	for !provider.Health().Failing {
		poll, cancel := context.WithTimeout(ctx, failingPoll)
		entry, done, _ := fetch.Wait(poll)
		clear(entry.Value)
		if cancel(); done || ctx.Err() != nil {
			return false
		}
	}
	return true
}

// isOutage reports whether an exchange has ended in err, or if that is nil has not ended, for lack of a provider.
func isOutage(provider dependency, err error) bool {
	if err == nil {
		return provider.Health().Failing
	}
	return exchange.AsError(err).Class == exchange.Unavailable
}

func (s *snapshot) staleToken(key cache.Key, p *Patience) (cache.Entry, bool) {
	ctx, cancel := p.ForStore()
	defer cancel()
	entry, done, err := s.cache.Stale(p.ctx, key).Wait(ctx)
	if !done || err != nil {
		return cache.Entry{}, false
	}
	s.telemetry.Stale.Inc()
	return entry, true
}
