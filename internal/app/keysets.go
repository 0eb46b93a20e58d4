package app

import (
	"context"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/internal/config"
)

const keySetReportInterval = 500 * time.Millisecond

// watchKeySets holds the gate until every route that verifies tokens has its keys. From then on it
// shows a fetch that fails, or a key that cannot be used.
func (a *app) watchKeySets(ctx context.Context) {
	resource := keySetsResource(a.startup.Readiness)
	a.confirm(ctx, resource, func() error { return warmKeys(ctx, a.live.Load()) })

	resource.Optional = true // the keys at hand still serve
	for ctx.Err() == nil {
		a.gates.Report(resource, worstKeyProblem(a.live.Load().Authz.Routes.Verifiers()))
		backoff.Sleep(ctx, keySetReportInterval)
	}
}

// worstKeyProblem puts a whole key set before one key.
func worstKeyProblem(verifiers []*exchange.Verifier) (worst error) {
	for _, v := range verifiers {
		if problem := v.KeyProblem(); problem != nil && (worst == nil || fault.Of(worst) == fault.KeyUnusable) {
			worst = problem
		}
	}
	return worst
}

// warmKeys leaves out the optional providers, whose key sets are fetched once they answer.
func warmKeys(ctx context.Context, cfg *config.Config) error {
	return cfg.Authz.Routes.WarmKeysOf(ctx, func(provider *exchange.Client) bool { return !cfg.Optional[provider.Name()] })
}

// namesWrongKeySet reports whether an address that only next names has answered with no usable key. If
// live names it too, the file is not to blame.
func namesWrongKeySet(live, next *config.Config) bool {
	inUse := live.Authz.Routes.Verifiers()
	return slices.ContainsFunc(next.Authz.Routes.Verifiers(), func(v *exchange.Verifier) bool {
		return fault.Of(v.KeyProblem()) == fault.KeySetUnusable && !slices.ContainsFunc(inUse, v.SameKeySet)
	})
}
