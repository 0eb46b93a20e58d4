// Package rig runs the built bridge behind real Envoy, with real Redis, a provider and an
// application, all on loopback. The tests, the demo and the load test share it. It is never linked
// into the bridge.
package rig

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/internal/base/seal"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// DefaultConfig exchanges every request's token at the fake provider.
const DefaultConfig = `
providers:
  idp: {tokenEndpoint: "$TOKEN_ENDPOINT", clientId: app}
routes:
  - {name: api, hosts: [api.example.com, localhost, 127.0.0.1], exchange: {provider: idp, scopes: [read]}}
`

// Options say what to run. The zero value of each but Binary is a good default.
type Options struct {
	// Binary is the bridge, from Build.
	Binary string
	// Config is the bridge's file. The rig adds listen, keys, redis and shutdown where it lacks them,
	// and fills in $TOKEN_ENDPOINT and $ISSUER, which are the fake provider's. The default is DefaultConfig.
	Config string
	// Env is added to each replica's environment.
	Env []string
	// Replicas defaults to one.
	Replicas int
	// Redis starts a Redis server for the replicas to share.
	Redis bool
	// Inline runs no bridge. Envoy gets a server that exchanges inside Check, which is the problem
	// that the bridge solves.
	Inline bool

	Provider idp.Options
	// Envoy is a file in deploy/envoy. The default is envoy.yaml. EditEnvoy may change its text.
	Envoy     string
	EditEnvoy func(yaml string) string
	// Retries leaves on the file's retries and ejection. Cilium has neither, and they would hide a
	// request that the bridge dropped, so by default they are off.
	Retries bool
	// Prepare is called once the provider, the application and Envoy are up, before any replica starts.
	Prepare func(*Rig) error
	// Unready returns without waiting for the replicas to be ready.
	Unready bool
}

// Rig is a running system. It must be closed.
type Rig struct {
	// Dir is scratch space that goes with the rig.
	Dir      string
	Provider *idp.Fake
	App      *App
	Envoy    *Envoy
	Redis    *Redis
	// Config and Key, a base64 key, are what the next replica starts with.
	Config, Key string

	opts      Options
	transport *http.Transport

	mu       sync.Mutex
	bridges  []*Bridge // all that were ever started
	routed   []*Bridge // those that Envoy sends to
	cleanups []func()
}

// Empty returns a rig that runs nothing yet, for a caller that needs only a part, such as Redis.
func Empty() (*Rig, error) {
	dir, err := os.MkdirTemp("", "authzbridge-rig-")
	if err != nil {
		return nil, err
	}
	r := &Rig{Dir: dir, Key: NewKey(), transport: newTransport()}
	r.OnClose(func() { _ = os.RemoveAll(dir) }) // it is in the temporary directory
	return r, nil
}

// Start returns once traffic can flow.
func Start(opts Options) (*Rig, error) {
	r, err := Empty()
	if err != nil {
		return nil, err
	}
	r.Config, r.opts = cmp.Or(opts.Config, DefaultConfig), opts
	if err := r.start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rig) start() error {
	address, err := r.Address()
	if err != nil {
		return err
	}
	if r.Provider, err = idp.NewFake(address, r.opts.Provider); err != nil {
		return err
	}
	r.OnClose(r.Provider.Stop)
	if r.App, err = r.startApp(); err != nil {
		return err
	}
	if r.opts.Redis {
		if r.Redis, err = r.StartRedis("redis-server"); err != nil {
			return err
		}
	}
	if r.Envoy, err = r.startEnvoy(); err != nil {
		return err
	}
	r.OnClose(r.transport.CloseIdleConnections)
	if r.opts.Prepare != nil {
		if err := r.opts.Prepare(r); err != nil {
			return err
		}
	}
	if r.opts.Inline {
		return r.startInline()
	}

	bridges := make([]*Bridge, max(r.opts.Replicas, 1))
	var group errgroup.Group
	for i := range bridges {
		group.Go(func() (err error) {
			if bridges[i], err = r.StartBridge(); err != nil || r.opts.Unready {
				return err
			}
			return bridges[i].WaitReady()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.Route(bridges...)
}

// NewKey returns a key for the bridge's configuration.
func NewKey() string { return base64.StdEncoding.EncodeToString(seal.NewKey()) }

// URL is the gateway's origin.
func (r *Rig) URL() string { return "http://" + r.Envoy.Address }

// Bridges returns the replicas that Envoy sends to.
func (r *Rig) Bridges() []*Bridge {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.routed)
}

// Route has Envoy send to exactly these replicas, and waits until it does.
func (r *Rig) Route(bridges ...*Bridge) error {
	r.mu.Lock()
	r.routed = slices.Clone(bridges)
	r.mu.Unlock()
	endpoints := map[string][]string{}
	for _, b := range bridges {
		endpoints[grpcCluster] = append(endpoints[grpcCluster], b.GRPC)
		endpoints[publicCluster] = append(endpoints[publicCluster], b.Public)
		endpoints[holdCluster] = append(endpoints[holdCluster], b.Hold)
	}
	return r.Envoy.setEndpoints(endpoints)
}

// Withdraw takes a replica out of Envoy's clusters.
func (r *Rig) Withdraw(b *Bridge) error {
	return r.Route(slices.DeleteFunc(r.Bridges(), func(other *Bridge) bool { return other == b })...)
}

// Roll replaces each replica in turn, as Kubernetes does: the new one is ready first, and the old one
// gets SIGTERM a moment before the gateway hears of it.
func (r *Rig) Roll() error {
	for _, old := range r.Bridges() {
		fresh, err := r.StartBridge()
		if err != nil {
			return err
		}
		if err := fresh.WaitReady(); err != nil {
			return err
		}
		if err := r.Route(append(r.Bridges(), fresh)...); err != nil {
			return err
		}
		old.Signal(syscall.SIGTERM)
		time.Sleep(100 * time.Millisecond)
		if err := errors.Join(r.Withdraw(old), old.Wait()); err != nil {
			return fmt.Errorf("stopping a replica: %w", err)
		}
	}
	return nil
}

// Logs returns the logs of every replica that was ever started.
func (r *Rig) Logs() (logs string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.bridges {
		logs += b.Output()
	}
	return logs
}

// OnClose adds a step to Close. The last added runs first.
func (r *Rig) OnClose(cleanup func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, cleanup)
}

// Close stops all that the rig started.
func (r *Rig) Close() {
	r.mu.Lock()
	cleanups := r.cleanups
	r.cleanups = nil
	r.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}
