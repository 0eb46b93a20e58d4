package exchange

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"

	"github.com/authzbridge/authzbridge/internal/base/bug"
)

const (
	// refetchInterval is the least time between two fetches of a key set, however many unknown key
	// ids arrive. It is also the longest that a newly rotated key can be refused.
	refetchInterval = 2 * time.Second
	// keySetMaxAge bounds how long a withdrawn key is trusted while the provider is up.
	keySetMaxAge = 5 * time.Minute
)

// keySets are a client's key sets by URL, where "" is the one that discovery names.
type keySets struct {
	mu    sync.Mutex
	byURL map[string]*keySet
}

type keySet struct {
	url   string
	state atomic.Pointer[keyState]
}

// keyState is the outcome of the last fetch. A failed one keeps the keys of the one before.
type keyState struct {
	keys    keyfunc.Keyfunc
	fetched time.Time
	err     error
}

func (c *Client) keySet(url string) *keySet {
	c.keys.mu.Lock()
	defer c.keys.mu.Unlock()
	if c.keys.byURL == nil {
		c.keys.byURL = map[string]*keySet{}
	}
	if c.keys.byURL[url] == nil {
		set := &keySet{url: url}
		set.state.Store(&keyState{})
		c.keys.byURL[url] = set
	}
	return c.keys.byURL[url]
}

// refreshKeys fetches the key sets that are missing or old.
func (c *Client) refreshKeys(ctx context.Context) {
	c.keys.mu.Lock()
	sets := slices.Collect(maps.Values(c.keys.byURL))
	c.keys.mu.Unlock()
	var fetches sync.WaitGroup
	for _, set := range sets {
		if state := set.state.Load(); state.err != nil || time.Since(state.fetched) > keySetMaxAge {
			fetches.Go(func() { c.refetch(ctx, set) })
		}
	}
	fetches.Wait()
}

// refetch updates set unless that was done lately. It reports false if ctx ends first.
func (c *Client) refetch(ctx context.Context, set *keySet) bool {
	recent := func() bool { return time.Since(set.state.Load().fetched) < refetchInterval }
	return recent() || c.fetchUnless(ctx, set, recent)
}

// fetchUnless updates set, once for all who ask together, unless skip says that another
// fetch has done so meanwhile.
func (c *Client) fetchUnless(ctx context.Context, set *keySet, skip func() bool) bool {
	done, _ := c.shared(ctx, "keys "+set.url, func(ctx context.Context) error {
		if skip() {
			return nil
		}
		keys, err := c.fetchKeys(ctx, set.url)
		if err != nil {
			keys, err = set.state.Load().keys, AsError(err)
		}
		set.state.Store(&keyState{keys, time.Now(), err})
		return nil
	})
	return done
}

func (c *Client) fetchKeys(ctx context.Context, url string) (_ keyfunc.Keyfunc, err error) {
	defer bug.Catch(&err) // it must be stored with the set, or the token would get the blame
	if url == "" {
		meta, err := c.Metadata(ctx)
		if err != nil {
			return nil, err
		}
		if url = meta.JWKSURI; url == "" {
			return nil, unsent(Misconfigured, "discovery gave no usable jwks_uri; set validate.jwksUrl")
		}
	}
	reply, err := c.roundTrip(ctx, http.MethodGet, url, nil, "")
	if err != nil {
		return nil, err
	}
	var document jwkset.JWKSMarshal
	if reply.status != http.StatusOK || json.Unmarshal(reply.body, &document) != nil {
		class, _ := statusClass(reply.status, false)
		return nil, unsent(class, "%s answered %d with no key set; check validate.jwksUrl or issuer", url, reply.status)
	}

	// RFC 7517 section 5: a key that is not understood is skipped. So are symmetric keys, as only
	// public parts are read.
	storage := jwkset.NewMemoryStorage()
	for _, raw := range document.Keys {
		key, err := jwkset.NewJWKFromMarshal(raw, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
		if err == nil && raw.USE != jwkset.UseEnc {
			_ = storage.KeyWrite(ctx, key) // memory cannot fail
		}
	}
	return keyfunc.New(keyfunc.Options{Storage: storage})
}
