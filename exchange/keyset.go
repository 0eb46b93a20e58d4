package exchange

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/base/bug"
	"github.com/authzbridge/authzbridge/internal/base/fault"
)

const (
	// refetchInterval is the least time between two fetches of a key set, however many tokens fail to
	// verify. It is also the longest that a key which signs as soon as it is published can be refused.
	refetchInterval = 2 * time.Second
	// keySetMaxAge bounds how long a withdrawn key is trusted while its key set can be fetched.
	keySetMaxAge = 5 * time.Minute
	// maxNamedKeys bounds a message about a key set.
	maxNamedKeys = 8
)

// keySets are a client's key sets.
type keySets struct {
	mu sync.Mutex
	// byURL lets verifiers share a set. "" is the provider's own.
	byURL map[string]*keySet
	// inUse are the sets to keep fresh. Until it is set, all are. Two can have one URL, if it was
	// forgotten while a verifier that was not yet in use had it.
	inUse map[*keySet]bool
}

type keySet struct {
	url   string
	state atomic.Pointer[keyState]
}

// keyState is the outcome of the last fetch. A failed one keeps the keys of the one before.
type keyState struct {
	keys    []signingKey
	fetched time.Time
	err     error
	// unusable names the keys that were skipped, if any were.
	unusable error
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

// KeepKeysOf has [Client.KeepWarm] refresh only the key sets of these verifiers, and forgets the rest.
// It is for a client that outlives a configuration. Other clients' verifiers are ignored.
func (c *Client) KeepKeysOf(verifiers []*Verifier) {
	byURL, inUse := map[string]*keySet{}, map[*keySet]bool{}
	for _, v := range verifiers {
		if v.client == c {
			byURL[v.keys.url], inUse[v.keys] = v.keys, true
		}
	}
	c.keys.mu.Lock()
	defer c.keys.mu.Unlock()
	c.keys.byURL, c.keys.inUse = byURL, inUse
}

// keepKeysFresh has a timer of its own, since a key set can be up while the token endpoint is down.
func (c *Client) keepKeysFresh(ctx context.Context) {
	for backoff.Sleep(ctx, retryInterval) {
		c.refreshKeys(ctx)
		backoff.Sleep(ctx, refetchInterval)
	}
}

// refreshKeys fetches the key sets that are missing, old or failing.
func (c *Client) refreshKeys(ctx context.Context) {
	c.keys.mu.Lock()
	sets := slices.Collect(maps.Keys(c.keys.inUse))
	if c.keys.inUse == nil {
		sets = slices.Collect(maps.Values(c.keys.byURL))
	}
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
	done, _ := c.shared(ctx, fmt.Sprintf("keys %p", set), func(ctx context.Context) error {
		if skip() {
			return nil
		}
		next, err := c.fetchKeys(ctx, set.url)
		if err != nil {
			failure := *AsError(err)
			if next = *set.state.Load(); next.keys != nil && failure.Fault == fault.KeySetUnusable {
				failure.Class = Unavailable // the address has been right, so the provider is at fault
			}
			next.err = &failure
		}
		next.fetched = time.Now()
		set.state.Store(&next)
		return nil
	})
	return done
}

func (c *Client) fetchKeys(ctx context.Context, url string) (state keyState, err error) {
	defer bug.Catch(&err) // it must be stored with the set, or the token would get the blame
	remedy := "check validate.jwksUrl"
	if url == "" {
		remedy = "check the provider's issuer or jwksUrl"
		meta, err := c.Metadata(ctx)
		if err != nil {
			return state, err
		}
		if url = meta.JWKSURI; url == "" {
			return state, unsent(Misconfigured, "discovery gave no usable jwks_uri; set jwksUrl").because(fault.KeySetUnusable)
		}
	}
	reply, err := c.roundTrip(ctx, http.MethodGet, url, nil, "")
	switch {
	case err != nil:
		return state, err
	case isOutageStatus(reply.status):
		return state, unsent(Unavailable, "%s answered %d with no key set", url, reply.status)
	case reply.status != http.StatusOK:
		return state, unsent(Unusable, "%s answered %d with no key set; %s", url, reply.status, remedy).because(fault.KeySetUnusable)
	}

	keys, unusable := parseKeySet(reply.body)
	named := strings.Join(unusable[:min(len(unusable), maxNamedKeys)], ", and ")
	switch {
	case len(keys) == 0 && named == "":
		return state, unsent(Unusable, "%s answered with no signing key; %s", url, remedy).because(fault.KeySetUnusable)
	case len(keys) == 0:
		return state, unsent(Unusable, "%s has no usable signing key: %s", url, named).because(fault.KeySetUnusable)
	case named != "":
		state.unusable = unsent(Unusable, "at %s, %s", url, named).because(fault.KeyUnusable)
	}
	state.keys = keys
	return state, nil
}
