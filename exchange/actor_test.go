package exchange

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// delegation is a provider that numbers its actor tokens, and exchanges only jws.
type delegation struct {
	*Target
	issued, revokedUpTo atomic.Int64
	disabled, throttled atomic.Bool
}

func newDelegation(t *testing.T) *delegation {
	d := &delegation{}
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) bool {
		actor, _ := strconv.ParseInt(r.PostForm.Get("actor_token"), 10, 64)
		switch {
		case r.PostForm.Get("grant_type") == "client_credentials" && d.throttled.Load():
			w.WriteHeader(http.StatusTooManyRequests)
		case r.PostForm.Get("grant_type") == "client_credentials" && !d.disabled.Load():
			_, _ = fmt.Fprintf(w, `{"access_token":"%d","expires_in":900}`, d.issued.Add(1))
		case actor <= d.revokedUpTo.Load() || r.PostForm.Get("subject_token") != jws:
			http.Error(w, `{"error":"invalid_request"}`, http.StatusBadRequest)
		default:
			return false
		}
		return true
	})
	d.Target = newTarget(t, Options{TokenEndpoint: e.URL, ClientID: "bridge", Actor: &Actor{ClientCredentials: true}}, Params{})
	exchanges(t, d.Target)
	return d
}

func TestARevokedActorTokenIsReplacedOnceAndNoCallerIsRefused(t *testing.T) {
	d := newDelegation(t)
	d.revokedUpTo.Store(1)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if _, err := d.Exchange(t.Context(), jws, false); err != nil {
				t.Error(err)
			}
		})
	}
	if callers.Wait(); d.issued.Load() != 2 {
		t.Errorf("want 2 actor tokens, got %d", d.issued.Load())
	}
}

func TestBadTokensDoNotEachCostAnActorToken(t *testing.T) {
	d := newDelegation(t)
	for range 20 {
		if _, err := d.Exchange(t.Context(), "garbage", false); classOf(err) != Rejected {
			t.Fatalf("got %v", err)
		}
	}
	if d.issued.Load() != 2 {
		t.Errorf("want 2 actor tokens, got %d", d.issued.Load())
	}
}

func TestARevokedActorTokenThatCannotBeReplacedIsTheOperatorsFault(t *testing.T) {
	d := newDelegation(t)
	d.revokedUpTo.Store(1)
	d.disabled.Store(true)
	for range 2 {
		if _, err := d.Exchange(t.Context(), jws, false); classOf(err) != Misconfigured || fault.Of(err) != fault.ActorRefused {
			t.Errorf("got %v", err)
		}
	}
}

func TestBadTokensStayTheCallersFaultWhileActorTokensAreThrottled(t *testing.T) {
	d := newDelegation(t)
	d.throttled.Store(true)
	for _, token := range []string{"garbage", "more"} {
		if _, err := d.Exchange(t.Context(), token, false); classOf(err) != Rejected {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnExpiredActorTokenStopsNothingAtAProviderThatIgnoresIt(t *testing.T) {
	opts := Options{Preset: "keycloak", ClientID: "bridge", TokenEndpoint: newEndpoint(t, nil).URL, Actor: &Actor{Token: secretFile(t, jws)}}
	if _, err := newTarget(t, opts, Params{}).Exchange(t.Context(), "subject", false); err != nil {
		t.Error(err)
	}
}

func TestAnActorTokenThatHasExpiredIsTheOperatorsFault(t *testing.T) {
	target := newTarget(t, Options{TokenEndpoint: newEndpoint(t, nil).URL, Actor: &Actor{Token: secretFile(t, jws)}}, Params{})
	if _, err := target.Exchange(t.Context(), "subject", false); classOf(err) != Misconfigured {
		t.Errorf("got %v", err)
	}
}
