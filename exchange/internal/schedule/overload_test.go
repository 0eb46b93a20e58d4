package schedule

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// traffic is 16 requests a second, spread over replicas that know nothing of each other.
type traffic struct {
	replicas         int
	patience, length time.Duration
	// workers is how many requests the provider works on at once, and work how long each takes.
	workers int
	work    func(elapsed time.Duration, random *rand.Rand) time.Duration
}

const arrivalsPerSecond = 16

// play returns how many requests were answered in time, and when the last of them was.
func (tr traffic) play(t *testing.T, seed uint64) (served int, last time.Duration) {
	synctest.Test(t, func(*testing.T) { served, last = tr.send(rand.New(rand.NewPCG(seed, 0))) })
	return served, last
}

func (tr traffic) send(random *rand.Rand) (served int, last time.Duration) {
	var schedulers []*Scheduler
	for range tr.replicas {
		schedulers = append(schedulers, New(64, 1024))
	}
	busy, began := make(chan struct{}, tr.workers), time.Now()
	var mu sync.Mutex
	var all sync.WaitGroup
	for time.Since(began) < tr.length {
		// The jitter keeps two events off the same instant, where their order would be left to chance.
		jitter := time.Duration(random.IntN(1e6))
		s, deadline := schedulers[random.IntN(tr.replicas)], time.Now().Add(tr.patience+jitter)
		work := tr.work(time.Since(began), random) + jitter
		all.Go(func() {
			turn := s.Join(Request{Rank: Stranger, Since: time.Now(), Deadline: func() time.Time { return deadline }, GiveUpAfter: tr.patience})
			defer turn.Finish(Outcome{})
			select {
			case <-turn.Ready():
			case <-time.After(time.Until(deadline)):
				return
			}
			if turn.Err() != nil {
				return
			}
			sent := time.Now()
			time.Sleep(jitter)
			busy <- struct{}{}
			time.Sleep(work)
			<-busy
			turn.Finish(Outcome{Result: Answered, Took: time.Since(sent)})
			mu.Lock()
			defer mu.Unlock()
			if time.Now().Before(deadline) {
				served, last = served+1, time.Since(began)
			}
		})
		time.Sleep(time.Second / arrivalsPerSecond)
	}
	all.Wait()
	return served, last
}

func TestReplicasThatShareAnOverloadedProviderWasteLittleOfIt(t *testing.T) {
	for _, tr := range []traffic{
		{replicas: 1, patience: 6 * time.Second},
		{replicas: 3, patience: 6 * time.Second},
		{replicas: 3, patience: 9 * time.Second},
		{replicas: 6, patience: 9 * time.Second},
		{replicas: 6, patience: 30 * time.Second},
	} {
		tr.workers, tr.work = arrivalsPerSecond/2, func(time.Duration, *rand.Rand) time.Duration { return time.Second }
		for seed := range uint64(10) {
			tr.length = []time.Duration{20 * time.Second, 2 * time.Minute}[seed%2]
			served, last := tr.play(t, seed)
			if share := float64(served) / (float64(tr.workers) * max(last, tr.length).Seconds()); share < 0.9 {
				t.Errorf("%d replicas, %s to wait, seed %d: %.0f%% of the capacity was delivered", tr.replicas, tr.patience, seed, 100*share)
			}
		}
	}
}

func TestAProviderThatIsSlowButNotBusyIsSentEverything(t *testing.T) {
	for name, work := range map[string]func(time.Duration, *rand.Rand) time.Duration{
		"uneven": func(_ time.Duration, random *rand.Rand) time.Duration {
			return time.Duration(100+random.IntN(2400)) * time.Millisecond
		},
		"slow from one moment on": func(elapsed time.Duration, _ *rand.Rand) time.Duration {
			if elapsed < 20*time.Second {
				return 50 * time.Millisecond
			}
			return 2050 * time.Millisecond
		},
	} {
		for seed := range uint64(10) {
			tr := traffic{replicas: 1 + int(seed%3), patience: 30 * time.Second, length: time.Minute, workers: 1000, work: work}
			if served, _ := tr.play(t, seed); served != 60*arrivalsPerSecond {
				t.Errorf("%s, %d replicas, seed %d: %d of %d were served", name, tr.replicas, seed, served, 60*arrivalsPerSecond)
			}
		}
	}
}
