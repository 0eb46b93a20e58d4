// Package app joins the other packages into a running bridge, and owns its life from start to drain.
package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/kube"
	"github.com/authzbridge/authzbridge/internal/login"
	"github.com/authzbridge/authzbridge/readiness"
)

// Options say what to serve.
type Options struct {
	ConfigPath string
	Version    string
	Log        io.Writer
	// Reload asks for the configuration to be read again.
	Reload <-chan os.Signal
}

type app struct {
	Options
	startup config.Startup
	log     *slog.Logger
	audit   *slog.Logger // nil unless log.audit is on
	metrics *metrics
	gates   *readiness.Tracker
	gc      gcTuner

	cache      *cache.Cache
	sessions   *login.Service
	authorizer *authz.Authorizer
	providers  *providerSet
	router     *router
	live       atomic.Pointer[config.Config]
}

// Serve runs the bridge until ctx ends, and then drains it.
func Serve(ctx context.Context, opts Options) error {
	cfg, sources, err := config.Load(opts.ConfigPath, nil)
	if err != nil {
		return err
	}

	var objects *kube.Client
	if cfg.Kubernetes != nil {
		if objects, err = kube.NewClient(cfg.Kubernetes); err != nil {
			return err
		}
	}

	a := &app{Options: opts, startup: cfg.Startup, metrics: newMetrics(opts.Version)}
	output := newLogWriter(opts.Log)
	defer output.close()
	a.log = newLogger(output.countingLosses(a.metrics.logsDropped.Inc), cfg.Log.Text, cfg.Log.Level)
	if cfg.Log.Audit {
		a.audit = newLogger(output.countingLosses(a.metrics.auditsDropped.Inc), cfg.Log.Text, slog.LevelInfo)
	}
	a.log.Info("starting", "version", opts.Version, "routes", cfg.Own.Len(), "providers", len(cfg.Providers), "teams", len(cfg.Teams))
	a.logWarnings(cfg)
	if cfg.GeneratedKey {
		a.log.Info("no keys are configured, so one was generated; several replicas need shared keys")
	}

	health := newHealth()
	a.gates = readiness.New(readiness.Options{Deadline: cfg.Readiness.Deadline, Logger: a.log, OnReady: health.set}, resources(cfg)...)
	defer a.gates.Drain()
	a.metrics.watchGates(a.gates)
	a.gates.Report(configResource(), nil)

	closeCore, err := a.build(ctx, cfg)
	if err != nil {
		return err
	}
	background, stopBackground := context.WithCancel(ctx)
	defer stopBackground()
	followMemoryLimit(background, a.log) // first, as the listeners' limits follow from it
	servers, err := a.listen(health)
	if err != nil {
		return errors.Join(err, closeCore(ctx))
	}

	a.providers = newProviderSet(a.gates, cfg.Readiness)
	a.providers.set(cfg)
	defer a.providers.close()

	var tasks sync.WaitGroup
	tasks.Go(func() { a.reloadOnChange(background, cfg, sources) })
	tasks.Go(func() { a.router.pollFolders(background) })
	if objects != nil {
		tasks.Go(func() { objects.Watch(background, objectWatch{a}) })
	}
	tasks.Go(func() { a.watchKeySets(background) })
	tasks.Go(func() { a.confirmListeners(background, servers) })
	tasks.Go(func() { a.gc.run(background, cfg.CacheSize) })
	defer tasks.Wait()
	defer stopBackground()

	select {
	case <-ctx.Done():
	case err = <-servers.failed:
	}
	return errors.Join(err, a.drain(servers, closeCore))
}

// build makes the cache and the authorizer. The function that it returns lets their work finish.
func (a *app) build(ctx context.Context, cfg *config.Config) (func(context.Context) error, error) {
	tracing, stopTracing, err := newTracing(ctx, a.Version, a.log)
	if err != nil {
		return nil, err
	}
	var closeCache func(context.Context) error
	a.cache, closeCache, err = openCache(cfg, cache.Options{Logger: a.log, OnRedis: func(err error) {
		a.reportRedis(redisResource(cfg.Redis), err)
	}})
	if err != nil {
		return nil, err
	}
	a.metrics.watchCache(a.cache, cfg.Redis != nil)
	closeCore := func(ctx context.Context) error {
		defer stopTracing()
		return closeCache(ctx)
	}

	if a.sessions, err = login.New(a.cache, cfg.Authz.Keys, a.log); err == nil {
		a.authorizer, err = authz.New(authz.Options{
			Cache: a.cache, Sessions: a.sessions, Logger: a.log, Audit: a.audit, Metrics: a.metrics.registry, Tracing: tracing,
		}, cfg.Authz)
	}
	if err == nil {
		a.router = &router{log: a.log, metrics: a.metrics, update: a.authorizer.Update}
		err = a.router.configure(cfg)
	}
	if err != nil {
		return nil, errors.Join(err, closeCore(ctx))
	}
	a.live.Store(cfg)
	a.gates.Report(routesResource(), nil)
	return closeCore, nil
}

// drain goes unready, serves on until the gateway has noticed, and lets all work under way finish.
func (a *app) drain(servers *servers, closeCore func(context.Context) error) error {
	a.log.Info("draining", "delay", a.startup.Shutdown.Delay.String())
	a.gates.Drain()
	servers.draining.Store(true)
	time.Sleep(a.startup.Shutdown.Delay)

	ctx, cancel := context.WithTimeout(context.Background(), a.startup.Shutdown.Timeout)
	defer cancel()
	if errors.Join(servers.shutdown(ctx), closeCore(ctx)) != nil {
		return errors.New("work was still under way when shutdown.timeout passed")
	}
	a.log.Info("stopped")
	return nil
}
