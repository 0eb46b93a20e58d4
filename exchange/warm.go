package exchange

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	warmConnections = 4
	warmInterval    = 10 * time.Second
	retryInterval   = 200 * time.Millisecond
)

// Warm does discovery if that is still needed, and leaves connections to the token endpoint open in
// the pool that exchanges use. It sends HEAD, which costs the provider no work.
func (c *Client) Warm(ctx context.Context) error {
	meta, err := c.Metadata(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	// With no slot free, every connection is in use and needs no warming.
	slots := 0
	for slots < warmConnections && c.limiter.tryAcquire() {
		slots++
	}
	var probes errgroup.Group
	for range slots {
		probes.Go(func() error {
			defer c.limiter.release()
			return c.probe(ctx, meta.TokenEndpoint)
		})
	}
	return probes.Wait()
}

// probe reports whether endpoint answers at all.
func (c *Client) probe(ctx context.Context, endpoint string) error {
	reply, err := c.roundTrip(ctx, http.MethodHead, endpoint, nil, "")
	if err != nil {
		failure := AsError(err)
		return unsent(failure.Class, "%s", failure.Reason)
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
	for {
		err := c.Warm(ctx)
		if ctx.Err() != nil {
			return
		}
		report(err)

		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return
		}
		if err != nil {
			continue
		}
		c.refreshKeys(ctx)
		select {
		case <-time.After(warmInterval):
		case <-c.connectionFailed:
		case <-ctx.Done():
			return
		}
	}
}
