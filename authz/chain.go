package authz

import (
	"fmt"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// maxSteps keeps a chain within what a request can wait for.
const maxSteps = 4

// Steps returns Exchange followed by Then, or nothing if there is no Exchange.
func (r *Route) Steps() []*exchange.Target {
	if r.Exchange == nil {
		return nil
	}
	return append([]*exchange.Target{r.Exchange}, r.Then...)
}

// LendsOwnToken reports whether the application gets the bridge's own token, which is the same for all callers.
func (r *Route) LendsOwnToken() bool {
	return r.Exchange != nil && r.Exchange.Grant() == exchange.ClientCredentials
}

// dependency is what a decision waits for: one provider, or those of a chain.
type dependency interface {
	Name() string
	Health() exchange.Health
	Timeout() time.Duration
	Delay(time.Duration)
}

// chain is the steps of a route's exchange. As a dependency it goes by its first provider's name.
type chain struct{ steps []*exchange.Target }

func (rt *route) compileChain(errs *field.Errors) {
	rt.chain.steps = rt.Steps()
	switch {
	case rt.Exchange == nil && len(rt.Then) > 0 || slices.Contains(rt.Then, nil):
		errs.Add("exchange", "lacks a step")
		return
	case rt.Exchange == nil:
		return
	case len(rt.chain.steps) > maxSteps:
		errs.Add("exchange", "has %d steps, and the limit is %d", len(rt.chain.steps), maxSteps)
	case rt.LendsOwnToken() && rt.Verifier == nil && rt.Login == nil && !rt.Outbound:
		errs.Add("exchange", "client-credentials would lend the bridge's own token to anyone; add validate or login, or on a sidecar outbound: true")
	}

	identity := rt.Exchange.Identity()
	for i, step := range rt.Then {
		if step.Grant() == exchange.ClientCredentials {
			errs.Add(field.Index("exchange", i+1)+".grant", "client-credentials takes no token from the step before, so it can only be first")
		}
		scope := cache.NewScope(step.Identity()...)
		identity = append(identity, "then", string(scope[:]))
	}
	rt.cacheScope = cache.NewScope(identity...)
}

func (c *chain) Name() string          { return c.steps[0].Client().Name() }
func (c *chain) Delay(d time.Duration) { c.steps[0].Client().Delay(d) }

// Health is as bad as that of the worst step, and as slow as all together.
func (c *chain) Health() exchange.Health {
	all := exchange.Health{Measured: true}
	for i, step := range c.steps {
		h := step.Client().Health()
		if h.Outage != nil && (all.Outage == nil || h.OutageLength > all.OutageLength) {
			all.Outage, all.OutageLength = c.naming(i, h.Outage), h.OutageLength
		}
		all.Failing, all.Measured = all.Failing || h.Failing, all.Measured && h.Measured
		all.Soonest, all.Queued = all.Soonest+h.Soonest, all.Queued+h.Queued
	}
	return all
}

// Timeout is zero unless every step has one.
func (c *chain) Timeout() (total time.Duration) {
	for _, step := range c.steps {
		if step.Client().Timeout() == 0 {
			return 0
		}
		total += step.Client().Timeout()
	}
	return total
}

// blame says whose fault it is that step i, which was sent subject, failed with e.
func (c *chain) blame(i int, subject string, e *exchange.Error) *exchange.Error {
	if i == 0 {
		return e
	}
	own := *e
	own.Personal = e.Personal && c.steps[0].Grant() != exchange.ClientCredentials
	if c.steps[i].Client() != c.steps[0].Client() {
		own.Challenge = "" // the caller would take it to the first provider
	}
	return own.OfOwnToken(subject)
}

// naming returns e with the name of step i, if there are several.
func (c *chain) naming(i int, e *exchange.Error) *exchange.Error {
	if len(c.steps) == 1 {
		return e
	}
	named := *e
	named.Status, named.Code = 0, "" // they are in the reason now
	named.Reason = fmt.Sprintf("step %d of %d, at provider %s: %v", i+1, len(c.steps), c.steps[i].Client().Name(), e)
	return &named
}
