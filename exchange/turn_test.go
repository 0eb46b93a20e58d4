package exchange

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// inMemory is a provider for a bubble, where no real network can go.
type inMemory func(http.ResponseWriter, *http.Request)

func (serve inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	serve(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func issueAfter(d time.Duration) inMemory {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"access_token":"issued","expires_in":100}`))
	}
}

func bubbleTarget(t *testing.T, opts Options, serve inMemory) *Target {
	opts.TokenEndpoint = "https://id.test"
	target := newTarget(t, opts, Params{})
	target.client.http.Transport = serve
	return target
}

func TestTheDefaultTimeoutCountsFromTheSendAndOneThatIsSetBoundsItAll(t *testing.T) {
	for timeout, want := range map[time.Duration]int64{0: 2, 8 * time.Second: 1} {
		synctest.Test(t, func(t *testing.T) {
			target := bubbleTarget(t, Options{Concurrency: 1, Timeout: timeout}, issueAfter(5*time.Second))
			var issued atomic.Int64
			var all sync.WaitGroup
			for _, subject := range []string{"a", "b"} {
				all.Go(func() {
					if _, err := target.Exchange(t.Context(), subject, false); err == nil {
						issued.Add(1)
					}
				})
			}
			if all.Wait(); issued.Load() != want {
				t.Errorf("with timeout %s, %d were issued", timeout, issued.Load())
			}
		})
	}
}

func TestABurstThatLandsBehindOtherReplicasRequestsIsNotCutOff(t *testing.T) {
	for answerTime, want := range map[time.Duration]Class{12 * time.Second: "", time.Hour: Unavailable} {
		synctest.Test(t, func(t *testing.T) {
			target, started := bubbleTarget(t, Options{}, issueAfter(answerTime)), time.Now()
			var all sync.WaitGroup
			for i := range 20 {
				all.Go(func() {
					if _, err := target.Exchange(t.Context(), strconv.Itoa(i), false); classOf(err) != want || time.Since(started) > 16*time.Second {
						t.Errorf("with answers after %s, got %v after %s", answerTime, err, time.Since(started))
					}
				})
			}
			all.Wait()
		})
	}
}

func TestASilentProviderIsGivenUpAfterEightSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := bubbleTarget(t, Options{}, issueAfter(time.Hour)).Queue("a", Caller{})
		defer turn.Leave()
		started := time.Now()
		if _, err := turn.Exchange(t.Context()); time.Since(started) != 8*time.Second || classOf(err) != Unavailable || !strings.Contains(err.Error(), "in time") {
			t.Errorf("got %v after %s", err, time.Since(started))
		}
	})
}

func TestRetryAfterIsReadInBothItsForms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for value, want := range map[string]time.Duration{
			"30": 30 * time.Second, time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): time.Minute,
			"": 0, "-1": 0, "soon": 0, "Thu, 01 Jan 1970 00:00:00 GMT": 0, "86400": maxRetryAfter,
		} {
			_, err := bubbleTarget(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", value)
				w.WriteHeader(http.StatusTooManyRequests)
			}).Exchange(t.Context(), "a", false)
			if got := AsError(err).RetryAfter; got != want {
				t.Errorf("%q: got %s", value, got)
			}
		}
	})
}

func TestRefreshingTheActorTokenHoldsUpNoExchange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int64
		target := bubbleTarget(t, Options{ClientID: "bridge", Concurrency: 1, Actor: &Actor{ClientCredentials: true}}, func(w http.ResponseWriter, r *http.Request) {
			var delay time.Duration
			if r.PostFormValue("grant_type") == "client_credentials" {
				fetches.Add(1)
				delay = 3 * time.Second
			}
			issueAfter(delay)(w, r)
		})
		exchanges(t, target)

		time.Sleep(80 * time.Second) // it is due, and good for another ten
		started := time.Now()
		exchanges(t, target)
		exchanges(t, target)
		took := time.Since(started)
		if time.Sleep(4 * time.Second); took != 0 || fetches.Load() != 2 {
			t.Errorf("two exchanges took %s, with %d fetches in all", took, fetches.Load())
		}
	})
}

func TestAnInlineActorTokenIsPartOfATargetsIdentityAndIsNotShown(t *testing.T) {
	identity := func(actor string) []string {
		return newTarget(t, Options{TokenEndpoint: "https://id.test", Actor: &Actor{Token: Secret{Value: actor}}}, Params{}).Identity()
	}
	if one := identity("actor-one"); slices.Equal(one, identity("actor-two")) || strings.Contains(strings.Join(one, ""), "actor-one") {
		t.Errorf("got %q", one)
	}
}
