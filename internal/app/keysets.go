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
	a.warmTeamKeys(ctx)
	a.confirm(ctx, resource, func() error { return warmKeys(ctx, a.live.Load()) })

	resource.Optional = true // the keys at hand still serve
	for ctx.Err() == nil {
		a.gates.Report(resource, worstKeyProblem(a.router.table.Load().Verifiers()))
		backoff.Sleep(ctx, keySetReportInterval)
	}
}

// warmTeamKeys gives the teams' keys a moment before the replica is ready. No team may hold that up for longer.
func (a *app) warmTeamKeys(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if table := a.router.table.Load(); table != a.live.Load().Own {
		_ = table.WarmKeysOf(ctx, isRequired(a.live.Load())) // a failure is tried again in the background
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
	return cfg.Own.WarmKeysOf(ctx, isRequired(cfg))
}

func isRequired(cfg *config.Config) func(*exchange.Client) bool {
	return func(provider *exchange.Client) bool { return !cfg.Optional[provider.Name()] }
}

// namesWrongKeySet reports whether an address that only next names has answered with no usable key. If
// live names it too, the file is not to blame.
func namesWrongKeySet(live, next *config.Config) bool {
	inUse := live.Own.Verifiers()
	return slices.ContainsFunc(next.Own.Verifiers(), func(v *exchange.Verifier) bool {
		return fault.Of(v.KeyProblem()) == fault.KeySetUnusable && !slices.ContainsFunc(inUse, v.SameKeySet)
	})
}
