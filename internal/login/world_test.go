package login

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

const tokenLife = 20 * time.Second

// faults say what may go wrong in a world.
type faults struct {
	// The provider may refuse without using the token, reject it, or use it and lose the reply.
	refusals, rejections, lostReplies bool
	// It may also fail before it has used the token, in a way that does not show that.
	failures bool
	// A call to the store may fail, before or after it takes effect. A long outage outlasts the retries.
	storeErrors, longOutages bool
	// A replica may die at any step, or refresh while another still does.
	deaths, lapsedLeases bool
	logouts              bool
}

// world is one session, in a real cache that several replicas share, and its provider's state.
type world struct {
	t       *testing.T
	random  *rand.Rand
	allowed faults
	service *Service
	closed  *cache.Cache // every read from it fails
	key     cache.Key
	lease   chan struct{}

	loggedOut bool

	mu     sync.Mutex
	issued int
	// refreshToken is the one that the provider would accept, and used are those it may have acted on.
	refreshToken string
	used         map[string]bool
	history      []string
}

func newWorld(t *testing.T, seed uint64, allowed faults) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), allowed: allowed,
		service: &Service{cache: newCache(t), log: slog.New(slog.DiscardHandler)}, closed: newCache(t),
		key: cache.NewScope("test").Key("cookie"), lease: make(chan struct{}, 1), used: map[string]bool{},
	}
	w.must(w.closed.Close(t.Context()))
	t.Cleanup(func() {
		w.must(w.service.cache.Close(context.Background()))
		if t.Failed() {
			t.Log("what happened:\n" + strings.Join(w.history, "\n"))
		}
	})
	first := session{}.withTokens(w.issue()).record(w.service.cache, w.key, time.Now().Add(24*time.Hour))
	w.must(w.service.cache.Swap(t.Context(), w.key, cache.Record{}, first, time.Hour))
	return w
}

func newCache(t testing.TB) *cache.Cache {
	c, err := cache.New(cache.Options{Keys: [][]byte{bytes.Repeat([]byte{7}, 32)}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// playRound lets time pass, until the access token is fresh, due or expired. Then up to three replicas
// refresh at about the same time, and the user may log out.
func (w *world) playRound() {
	time.Sleep([]time.Duration{0, newTokenAge, tokenLife * 3 / 4, tokenLife * 3 / 4, tokenLife}[w.random.IntN(5)])
	var all sync.WaitGroup
	for range 1 + w.random.IntN(3) {
		all.Go(w.newReplica(w.allowed).refresh)
	}
	if w.allowed.logouts && w.random.IntN(8) == 0 {
		user := w.newReplica(faults{storeErrors: w.allowed.storeErrors})
		user.pause(200 * time.Millisecond)
		w.note(user, "logs the user out")
		// The user tries again until it works. A session that had ended by itself does not count.
		_, hadSession := w.session()
		for failed := true; failed; {
			_, err := endSession(w.t.Context(), user, w.service.log, user, w.key, "")
			failed = err != nil
		}
		w.loggedOut = w.loggedOut || hadSession
	}
	all.Wait()
}

// session returns what is stored.
func (w *world) session() (_ session, stored bool) {
	record, _ := w.service.cache.Recall(w.key, 0)
	s, err := decodeSession(record)
	return s, err == nil
}

// issue rotates the refresh token. The caller holds mu, or is alone.
func (w *world) issue() exchange.Token {
	w.issued++
	w.refreshToken = fmt.Sprint("refresh-", w.issued)
	return exchange.Token{AccessToken: fmt.Sprint("access-", w.issued), RefreshToken: w.refreshToken, Expires: time.Now().Add(tokenLife)}
}

func (w *world) note(who *replica, what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, fmt.Sprintf("%s replica %s %s", time.Now().Format("04:05.000"), who.name, what))
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Error(err)
	}
}
