package app

import (
	"context"
	"sync"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/readiness"
)

// providerSet keeps the connections of the live providers warm, and reports on each to its gate.
type providerSet struct {
	gates   *readiness.Tracker
	policy  config.Readiness
	warming map[string]warming // by the provider's name
	// answering says of each client whether its last warming worked.
	answering sync.Map
}

type warming struct {
	client   *exchange.Client
	resource readiness.Resource
	// stop returns once the client's warming has ended.
	stop func()
}

func newProviderSet(gates *readiness.Tracker, policy config.Readiness) *providerSet {
	return &providerSet{gates: gates, policy: policy, warming: map[string]warming{}}
}

// set makes the providers of cfg the live ones.
func (p *providerSet) set(cfg *config.Config) {
	resource := func(name string) readiness.Resource { return providerResource(name, cfg.Optional[name], p.policy) }
	for name, w := range p.warming {
		if cfg.Providers[name] == w.client && resource(name) == w.resource {
			continue
		}
		w.stop()
		delete(p.warming, name)
		if cfg.Providers[name] == nil || resource(name) != w.resource {
			p.gates.Report(w.resource, nil)
		}
	}

	for name, client := range cfg.Providers {
		if _, ok := p.warming[name]; ok {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		var warmer sync.WaitGroup
		warmer.Go(func() {
			defer p.answering.Delete(client)
			client.KeepWarm(ctx, func(err error) {
				p.answering.Store(client, err == nil)
				p.gates.Report(resource(name), err)
			})
		})
		p.warming[name] = warming{client, resource(name), func() { cancel(); warmer.Wait() }}
	}
}

// answers is safe to call beside the other methods.
func (p *providerSet) answers(client *exchange.Client) bool {
	answering, _ := p.answering.Load(client)
	return answering == true
}

// close stops all warming, and leaves the gate as it stands.
func (p *providerSet) close() {
	for _, w := range p.warming {
		w.stop()
	}
}
