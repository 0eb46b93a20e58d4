package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
	"github.com/authzbridge/authzbridge/readiness"
)

// gateIs returns a check that a replica's gate is in a state, with a message that holds mention.
func gateIs(b *rig.Bridge, ready bool, gate readiness.Gate, state readiness.State, mention string) func() error {
	return func() error {
		status, err := b.Readiness()
		if err != nil {
			return err
		}
		for _, g := range status.Gates {
			if status.Ready == ready && g.Name == gate && g.State == state && strings.Contains(g.Message, mention) {
				return nil
			}
		}
		return fmt.Errorf("want ready=%t with %s %s about %q, got %+v", ready, gate, state, mention, status)
	}
}

// holdExchanges keeps the fake's first token request open until its caller goes away or release is
// called. arrived is closed when that request has come.
func holdExchanges(r *rig.Rig) (arrived <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	var first atomic.Bool
	r.Provider.Set(func(o *idp.Options) {
		o.Intercept = func(_ http.ResponseWriter, req *http.Request) bool {
			if !first.CompareAndSwap(false, true) {
				return false
			}
			close(came)
			select {
			case <-released:
				return false
			case <-req.Context().Done():
				return true
			}
		}
	})
	return came, sync.OnceFunc(func() { close(released) })
}

func TestRedisStoppedKilledAndBackDropsNothing(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	stop := harness.Load(t, r, 6)
	allAre := func(state readiness.State, mention string) {
		for _, b := range r.Bridges() {
			harness.Eventually(t, 5*time.Second, gateIs(b, true, readiness.Servable, state, mention))
		}
	}

	time.Sleep(500 * time.Millisecond)
	r.Redis.Signal(syscall.SIGSTOP)
	allAre(readiness.Degraded, r.Redis.Address)
	time.Sleep(time.Second)
	r.Redis.Kill()
	time.Sleep(1500 * time.Millisecond)
	allAre(readiness.Degraded, "refused")
	harness.Must(t, r.Redis.Restart())

	round := 0
	harness.Eventually(t, 5*time.Second, func() error {
		round++
		account := fmt.Sprint("after-", round)
		harness.Each(12, 12, func(int) { harness.Deliver(t, r, account, rig.Call{}) })
		if n := r.Provider.ExchangesOf(account); n != 1 {
			return fmt.Errorf("single flight has not returned: %d exchanges", n)
		}
		return nil
	})
	allAre(readiness.Passed, "")
	if sent := stop(); sent < 24 {
		t.Errorf("only %d requests ran through the faults", sent)
	}
	harness.NoDrops(t, r)
}

func TestAnotherReplicaTakesOverFromADeadLeaseOwner(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	replicas := r.Bridges()
	harness.Must(t, r.Route(replicas[0]))
	arrived, _ := holdExchanges(r)
	r.Do(rig.Call{Token: r.Provider.APIToken("orphan"), NoFollow: true})
	<-arrived

	harness.Must(t, r.Route(replicas[1:]...))
	delivered := make(chan struct{})
	go func() {
		defer close(delivered)
		harness.Deliver(t, r, "orphan", rig.Call{})
	}()
	// A live owner keeps its lease past the lease's own length.
	time.Sleep(2500 * time.Millisecond)
	if requests := r.Provider.Stats().Requests; requests != 1 {
		t.Errorf("the lease of a live owner was taken: %d requests", requests)
	}

	replicas[0].Kill()
	harness.Eventually(t, 3*time.Second, func() error {
		if r.Provider.ExchangesOf("orphan") != 1 {
			return errors.New("no replica has taken over")
		}
		return nil
	})
	<-delivered
	harness.NoDrops(t, r)
}

func TestARollingRestartUnderColdLoadDropsNothing(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	stop := harness.Load(t, r, 12)

	harness.Must(t, r.Roll())

	sent := stop()
	if exchanges := r.Provider.Stats().Exchanges; sent < 48 || exchanges != sent/2 {
		t.Errorf("want one exchange for each of the tokens in %d requests, got %d", sent, exchanges)
	}
	harness.NoDrops(t, r)
}

func TestADrainingReplicaFinishesAndStoresItsDetachedExchange(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: rig.DefaultConfig + "shutdown: {delay: 0s}"})
	replicas := r.Bridges()
	harness.Must(t, r.Route(replicas[0]))
	arrived, release := holdExchanges(r)
	r.Do(rig.Call{Token: r.Provider.APIToken("late"), NoFollow: true})
	<-arrived

	harness.Must(t, r.Route(replicas[1:]...))
	replicas[0].Signal(syscall.SIGTERM)
	time.Sleep(300 * time.Millisecond)
	release()
	harness.Must(t, replicas[0].Wait())

	harness.Deliver(t, r, "late", rig.Call{})
	if requests := r.Provider.Stats().Requests; requests != 1 {
		t.Errorf("the exchange was lost with its replica: %d requests", requests)
	}
}
