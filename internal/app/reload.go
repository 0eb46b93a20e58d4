package app

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

const (
	// The files are polled, since events are lost across the symbolic links that Kubernetes swaps.
	pollInterval = 250 * time.Millisecond
	// prewarmTimeout is how long a reload waits for a new provider's first connection.
	prewarmTimeout = 2 * time.Second
	// maxRetryInterval spaces the tries of a reload that waits for a provider.
	maxRetryInterval = 2 * time.Second
)

var errNeedsRestart = errors.New("routesFrom.kubernetes: a change to it needs a restart")

// reloadOnChange applies the configuration again at each signal, and when one of its files changes.
func (a *app) reloadOnChange(ctx context.Context, live *config.Config, loaded config.Sources) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var next *config.Config // a valid one that is not live yet
	var tries int
	var retryAt time.Time
	for last := loaded; ; {
		var changed bool
		select {
		case <-ctx.Done():
			return
		case <-a.Reload:
			changed = true
		case <-ticker.C:
			// A file must hold still for a moment: half of one can be valid, and lack its last routes.
			previous := last
			last = loaded.Stat()
			changed = !last.Equal(loaded) && last.Equal(previous)
		}

		var err error
		if changed {
			next, loaded, err = config.Load(a.ConfigPath, live)
			tries, retryAt = 0, time.Time{}
		}
		if next != nil && !time.Now().Before(retryAt) {
			switch err = a.apply(ctx, live, next); {
			case err == nil:
				live, next = next, nil
				a.reportReload(live, nil)
			case errors.Is(err, errNeedsRestart), fault.Of(err) == fault.KeySetUnusable && namesWrongKeySet(live, next): // asking again will not help
				next = nil
			default:
				tries, retryAt = tries+1, time.Now().Add(backoff.Delay(tries, pollInterval, maxRetryInterval))
			}
		}
		if (changed || next == nil) && err != nil {
			a.reportReload(live, err)
		}
	}
}

func (a *app) apply(ctx context.Context, live, next *config.Config) error {
	if next.GeneratedKey && a.startup.Redis != nil {
		return errors.New("keys: this replica shares Redis until it restarts, so it needs them")
	}
	if !reflect.DeepEqual(next.Kubernetes, live.Kubernetes) {
		return errNeedsRestart
	}
	// As at start, a mistyped URL must not replace a provider that works.
	if err := prewarm(ctx, live, next); err != nil && !a.startup.Readiness.ServeOnDeadline {
		return err
	}
	if err := errors.Join(a.cache.SetKeys(next.Authz.Keys), a.sessions.SetKeys(next.Authz.Keys), a.router.configure(next)); err != nil {
		return err
	}
	a.live.Store(next)
	a.providers.set(next)
	return nil
}

// prewarm connects to the providers that are new or changed in next, and fetches its key sets. It does
// not wait for an optional provider.
func prewarm(ctx context.Context, live, next *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, prewarmTimeout)
	defer cancel()
	var group errgroup.Group
	for name, client := range next.Providers {
		if client == live.Providers[name] || next.Optional[name] {
			continue
		}
		group.Go(func() error {
			if err := client.Warm(ctx); err != nil {
				return fmt.Errorf("waiting for provider %s: %w", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := warmKeys(ctx, next); err != nil {
		return fmt.Errorf("waiting for key sets: %w", err)
	}
	return nil
}

func (a *app) reportReload(live *config.Config, err error) {
	a.metrics.countReload(err)
	if err != nil {
		a.log.Error("reload failed; the previous configuration stays", "cause", spec.Brief(err))
		err = fault.With(fault.Of(err), errors.New("the reload failed, so the previous one is in use: "+spec.Brief(err)))
	} else {
		a.log.Info("reloaded", "routes", live.Own.Len(), "providers", len(live.Providers))
		a.logWarnings(live)
		if !reflect.DeepEqual(live.Startup, a.startup) {
			err = errors.New("changes to listen, redis, cache.maxSize, log, readiness and shutdown need a restart")
		}
	}
	a.gates.Report(configResource(), err)
}

func (a *app) logWarnings(cfg *config.Config) {
	for _, warning := range cfg.Warnings {
		a.log.Warn("a setting may not do what was meant", "cause", warning.In(a.ConfigPath))
	}
}
