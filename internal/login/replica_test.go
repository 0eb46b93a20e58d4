package login

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"runtime"
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// replica runs one refresh, and stands between it and both the store and the provider to add faults.
// It has a random source of its own, so that its faults do not depend on how goroutines are scheduled.
type replica struct {
	*cache.Cache
	world     *world
	name      string
	random    *rand.Rand
	allowed   faults
	downUntil time.Time
}

func (w *world) newReplica(allowed faults) *replica {
	seed := w.random.Uint64()
	return &replica{Cache: w.service.cache, world: w, name: fmt.Sprintf("%03x", seed>>52), random: rand.New(rand.NewPCG(seed, 0)), allowed: allowed}
}

// refresh does what [cache.Cache.Update] does, but with a lease that can lapse.
func (r *replica) refresh() {
	w := r.world
	r.pause(100 * time.Millisecond)
	if !r.happens(r.allowed.lapsedLeases, 3) {
		w.lease <- struct{}{}
		defer func() { <-w.lease }()
	}
	record, stored := r.Recall(w.key, 0)
	if !stored {
		return
	}
	f := refresher{records: r, provider: r, log: w.service.log, key: w.key, idleTimeout: time.Hour}
	if r.happens(r.allowed.rejections, 6) {
		current, _ := w.session()
		f.rejected = current.AccessToken
	}
	_, err := f.refresh(w.t.Context(), record)
	w.note(r, fmt.Sprint("is done, with error ", err))
}

func (r *replica) Swap(ctx context.Context, key cache.Key, old, next cache.Record, idle time.Duration) error {
	r.step("writing", 20*time.Millisecond)
	if r.storeFails() {
		return errors.New("the store failed before the write")
	}
	err := r.Cache.Swap(ctx, key, old, next, idle)
	r.world.note(r, fmt.Sprint("writes, with error ", err))
	r.step("hearing of its write", 20*time.Millisecond)
	if r.storeFails() {
		return errors.New("the store failed after the write")
	}
	return err
}

func (r *replica) Read(ctx context.Context, key cache.Key, idle time.Duration) cache.Flight[cache.Record] {
	if r.storeFails() {
		return r.world.closed.Read(ctx, key, idle)
	}
	return r.Cache.Read(ctx, key, idle)
}

func (r *replica) storeFails() bool {
	if time.Now().Before(r.downUntil) {
		return true
	}
	if !r.happens(r.allowed.storeErrors, 8) {
		return false
	}
	if r.happens(r.allowed.longOutages, 10) {
		r.downUntil = time.Now().Add(2 * storeRetryLimit)
	}
	r.world.note(r, "cannot reach the store")
	return true
}

func (r *replica) Name() string { return "fake" }

func (r *replica) Grant(_ context.Context, form url.Values) (exchange.Token, error) {
	r.step("sending", 100*time.Millisecond)
	token, err := r.answer(form.Get("refresh_token"))
	r.world.note(r, fmt.Sprintf("sends %s, with error %v", form.Get("refresh_token"), err))
	r.step("the reply", []time.Duration{200 * time.Millisecond, 2 * ownerGrace}[r.random.IntN(2)])
	return token, err
}

// answer is the provider's side of a refresh.
func (r *replica) answer(sent string) (exchange.Token, error) {
	w := r.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.used[sent] {
		w.t.Errorf("%s was sent twice", sent)
	}
	if r.happens(r.allowed.refusals, 4) {
		return exchange.Token{}, &exchange.Error{Class: exchange.Unavailable, Reason: "refused", Unspent: true}
	}
	w.used[sent] = true
	if r.happens(r.allowed.failures, 4) {
		return exchange.Token{}, &exchange.Error{Class: exchange.Unavailable, Reason: "failed"}
	}
	if sent != w.refreshToken || r.happens(r.allowed.rejections, 12) {
		w.refreshToken = ""
		return exchange.Token{}, &exchange.Error{Class: exchange.Rejected, Reason: "rejected", Unspent: true}
	}
	token := w.issue()
	if r.happens(r.allowed.lostReplies, 10) {
		return exchange.Token{}, &exchange.Error{Class: exchange.Unavailable, Reason: "no reply"}
	}
	return token, nil
}

func (r *replica) Revoke(_ context.Context, token string) error {
	w := r.world
	w.note(r, "revokes "+token)
	w.mu.Lock()
	defer w.mu.Unlock()
	if token == w.refreshToken {
		w.refreshToken = ""
	}
	return nil
}

// step takes up to limit, and the replica may die in it.
func (r *replica) step(next string, limit time.Duration) {
	r.pause(limit)
	if r.happens(r.allowed.deaths, 40) {
		r.world.note(r, "dies before "+next)
		runtime.Goexit()
	}
}

func (r *replica) pause(limit time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(limit))))
}

func (r *replica) happens(allowed bool, oneIn int) bool { return allowed && r.random.IntN(oneIn) == 0 }
