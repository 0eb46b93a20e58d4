package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/app"
	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/readiness"
)

// checkRunningGates shows the gates of a running bridge, and reports whether there is one.
func (d *doctor) checkRunningGates(ctx context.Context) bool {
	if d.cfg == nil && d.Admin == nil {
		return false
	}
	bridge := d.newAdmin()
	var status readiness.Status
	d.step(ctx, "Bridge", bridge.name, func(ctx context.Context, wait waitFunc) Finding {
		wait("/readyz at " + bridge.name)
		var err error
		switch status, err = bridge.status(ctx); {
		case err != nil && d.Admin != nil:
			return bridgeUnreachable(err.Error())
		case err != nil:
			return skipped("no bridge answers (" + err.Error() + "), so the gates are tried from this machine")
		case status.Draining:
			return bridgeDraining()
		}
		return passed("running; the gates below are its own")
	})

	for _, gate := range status.Gates {
		d.step(ctx, d.clean(string(gate.Name)), "bridge "+bridge.name, func(ctx context.Context, wait waitFunc) Finding {
			return poll(ctx, func() (Finding, bool) {
				now, err := bridge.status(ctx)
				if i := slices.IndexFunc(now.Gates, func(g readiness.GateStatus) bool { return g.Name == gate.Name }); i >= 0 {
					gate = now.Gates[i]
				} else if err != nil && ctx.Err() == nil {
					return bridgeUnreachable(err.Error()), true
				}
				if gate.State == readiness.Passed {
					return passed("passed"), true
				}
				_, lack, _ := strings.Cut(gate.Message, " for ")
				wait(lack)
				f, lasting := diagnoseGate(gate.Name, fault.Code(gate.Fault), string(gate.State)+": "+gate.Message)
				return f, lasting || gate.State != readiness.Waiting
			})
		})
	}
	return len(status.Gates) > 0
}

// checkOwnGates does what a starting bridge would, short of binding its ports.
func (d *doctor) checkOwnGates(ctx context.Context) {
	d.note(ctx, string(readiness.Bootstrapped), "configuration", passed("secrets and keys are loaded"))
	d.note(ctx, string(readiness.Servable), "routes", passed("compiled"))
	if d.cfg.Redis != nil {
		d.step(ctx, string(readiness.Servable), d.cfg.Redis.String(), d.checkRedis)
	}
	d.note(ctx, string(readiness.ListenersBound), "listeners", skipped("only a running bridge binds them"))

	if len(d.cfg.Providers) == 0 {
		d.note(ctx, string(readiness.ProvidersWarmed), "providers", passed("there are none"))
	}
	for _, name := range slices.Sorted(maps.Keys(d.cfg.Providers)) {
		d.step(ctx, string(readiness.ProvidersWarmed), "provider "+name, func(ctx context.Context, wait waitFunc) Finding {
			provider := d.cfg.Providers[name]
			if f := checkProvider(ctx, provider, wait); f.Status != Passed {
				return f
			}
			return d.checkKeySets(ctx, provider, wait)
		})
	}
}

func (d *doctor) checkKeySets(ctx context.Context, provider *exchange.Client, wait waitFunc) Finding {
	f := passed("its token endpoint answers")
	if provider.KeysOnly() {
		f = passed("its keys are all that is needed")
	}
	for _, v := range d.cfg.Authz.Routes.Verifiers() {
		if v.Client() != provider {
			continue
		}
		wait("the keys of provider " + provider.Name())
		if err := v.Warm(ctx); err != nil {
			return diagnoseProvider(err)
		}
		if problem := v.KeyProblem(); problem != nil {
			f = diagnoseProvider(problem)
		}
	}
	return f
}

func (d *doctor) checkRedis(ctx context.Context, wait waitFunc) Finding {
	probes := make(chan error, 1)
	_, closeCache, err := app.OpenCache(d.cfg, func(err error) {
		select {
		case probes <- err:
		default:
		}
	})
	if err != nil {
		return configInvalid(err.Error())
	}
	defer closeCache(ctx) //nolint:errcheck // it has no work under way

	wait(d.cfg.Redis.String())
	for f := redisUnreachable("no answer yet"); ; {
		select {
		case <-ctx.Done():
			return f
		case err = <-probes:
		}
		if err == nil {
			return passed("answered a write and a read")
		}
		var lasting bool
		if f, lasting = diagnoseGate(readiness.Servable, fault.Of(err), err.Error()); lasting {
			return f
		}
		wait(err.Error())
	}
}

func checkProvider(ctx context.Context, provider *exchange.Client, wait waitFunc) Finding {
	wait("provider " + provider.Name())
	var f Finding
	return poll(ctx, func() (_ Finding, lasting bool) {
		switch err := provider.Warm(ctx); {
		case err == nil:
			return passed("its token endpoint answers"), true
		case ctx.Err() == nil || f.Status == "": // a try that was cut short says less than the one before
			wait("provider " + provider.Name() + ": " + err.Error())
			f, lasting = diagnoseProvider(err), exchange.AsError(err).Class != exchange.Unavailable
		}
		return f, lasting
	})
}
