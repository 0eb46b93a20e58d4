package exchange

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/authzbridge/authzbridge/internal/base/bug"
)

// fetchTimeout bounds the fetch of a discovery document, a key set or an actor token.
const fetchTimeout = 5 * time.Second

// shared runs fetch once for all who ask at the same time. It runs on if ctx ends first.
func (c *Client) shared(ctx context.Context, key string, fetch func(context.Context) error) (done bool, err error) {
	select {
	case result := <-c.startShared(ctx, key, fetch):
		if result.Err != nil {
			failure := *AsError(result.Err)
			failure.Unspent = true // even after a panic, the request that needed this has not been sent
			return true, &failure
		}
		return true, nil
	case <-ctx.Done():
		return false, nil
	}
}

func (c *Client) startShared(ctx context.Context, key string, fetch func(context.Context) error) <-chan singleflight.Result {
	return c.fetches.DoChan(key, func() (_ any, err error) {
		defer bug.Catch(&err) // singleflight would raise it again where nobody can recover
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		return nil, fetch(ctx)
	})
}
