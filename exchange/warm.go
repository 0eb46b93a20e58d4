package exchange

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/exchange/internal/schedule"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

const (
	warmConnections = 4
	warmInterval    = 10 * time.Second
	retryInterval   = 200 * time.Millisecond
	healthInterval  = time.Second
)

// Warm does discovery if that is still needed, and leaves connections to the token endpoint open in
// the pool that exchanges use. It sends HEAD, which costs the provider no work. It also fails while
// exchanges show the provider to be down or hung.
func (c *Client) Warm(ctx context.Context) error {
	meta, err := c.Metadata(ctx)
	if err != nil || c.opts.KeysOnly {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	// With no turn to be had, the connections are in use, or a probe is already finding out.
	var turns []*schedule.Turn
	for len(turns) < warmConnections {
		turn := c.scheduler.TryJoin()
		if turn == nil {
			break
		}
		turns = append(turns, turn)
	}

	var probes errgroup.Group
	for _, turn := range turns {
		probes.Go(func() error {
			err := c.probe(ctx, meta.TokenEndpoint)
			switch {
			case err == nil:
				turn.Finish(schedule.Outcome{Result: schedule.Reachable})
			case errors.Is(ctx.Err(), context.Canceled):
				turn.Finish(schedule.Outcome{})
			default:
				turn.Finish(outcomeOf(err, 0))
			}
			return err
		})
	}
	if err := probes.Wait(); err != nil {
		return err
	}
	switch health := c.Health(); {
	case health.Failing && health.Outage != nil:
		return health.Outage
	case health.Failing:
		return unsent(Unavailable, "%s takes requests, and has stopped answering them", meta.TokenEndpoint)
	}
	return nil
}

// probe reports whether endpoint answers at all.
func (c *Client) probe(ctx context.Context, endpoint string) error {
	reply, err := c.roundTrip(ctx, http.MethodHead, endpoint, nil, "")
	if err != nil {
		failure := AsError(err)
		return unsent(failure.Class, "%s", failure.Reason).because(failure.Fault)
	}
	// Servers refuse HEAD in many ways, but these come from a proxy with nothing behind it.
	if reply.status >= http.StatusBadGateway && reply.status <= http.StatusGatewayTimeout {
		return unsent(Unavailable, "%s answered %d", endpoint, reply.status)
	}
	return nil
}

// KeepWarm keeps connections to the provider open and its key sets fresh: it calls Warm until ctx
// ends, and reports each result. Then it closes the idle connections; the client stays usable.
//
// It has nothing to do with a route's keepWarm setting, which refreshes tokens.
func (c *Client) KeepWarm(ctx context.Context, report func(error)) {
	defer c.http.CloseIdleConnections()
	var keys sync.WaitGroup
	defer keys.Wait()
	keys.Go(func() { c.keepKeysFresh(ctx) })
	for {
		err := c.Warm(ctx)
		if ctx.Err() != nil {
			return
		}
		report(err)
		if !backoff.Sleep(ctx, retryInterval) {
			return
		}
		if err == nil {
			c.awaitNextWarming(ctx)
		}
	}
}

// awaitNextWarming returns after warmInterval, or sooner at a sign that the provider is failing.
func (c *Client) awaitNextWarming(ctx context.Context) {
	for due := time.Now().Add(warmInterval); time.Now().Before(due) && !c.Health().Failing; {
		select {
		case <-time.After(healthInterval):
		case <-c.connectionFailed:
			return
		case <-ctx.Done():
			return
		}
	}
}
