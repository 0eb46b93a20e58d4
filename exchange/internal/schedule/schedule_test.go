package schedule

import (
	"errors"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errDown = errors.New("down")

// bench names each turn. A name's first letter is its address.
type bench struct {
	*Scheduler
	t     *testing.T
	turns map[string]*Turn
}

func onBench(t *testing.T, concurrency, capacity int, test func(b bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := bench{New(concurrency, capacity), t, map[string]*Turn{}}
		test(b)
		for _, turn := range b.turns {
			turn.Finish(Outcome{})
		}
	})
}

func request(name string) Request {
	deadline := time.Now().Add(30 * time.Second)
	return Request{
		Rank: Stranger, Address: name[:1], Subject: crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ISO)),
		Since: time.Now(), Deadline: func() time.Time { return deadline }, GiveUpAfter: 30 * time.Second,
	}
}

func (b bench) join(names string, edits ...func(*Request)) {
	for name := range strings.FieldsSeq(names) {
		r := request(name)
		for _, edit := range edits {
			edit(&r)
		}
		b.turns[name] = b.Join(r)
	}
}

func ranked(rank Rank) func(*Request) { return func(r *Request) { r.Rank = rank } }

func (b bench) inFlightNames() (names []string) {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, turn := range b.turns {
		if turn.state == started {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (b bench) wantInFlight(want string) {
	b.t.Helper()
	if got := strings.Join(b.inFlightNames(), " "); got != want {
		b.t.Fatalf("want %q under way, got %q", want, got)
	}
}

// wantOrder answers the turns one by one.
func (b bench) wantOrder(want string) {
	b.t.Helper()
	for name := range strings.FieldsSeq(want) {
		b.wantInFlight(name)
		b.answer(name, 0)
	}
	b.wantInFlight("")
}

func (b bench) wantRefused(name string, want error) {
	b.t.Helper()
	if turn := b.turns[name]; turn.state != finished || !errors.Is(turn.Err(), want) {
		b.t.Fatalf("%s: want %v, got %v", name, want, turn.Err())
	}
}

func (b bench) answer(name string, took time.Duration) {
	b.turns[name].Finish(Outcome{Result: Answered, Took: took})
}

func (b bench) fail(name string, retryAfter time.Duration) {
	b.turns[name].Finish(Outcome{Result: Failed, Cause: errDown, RetryAfter: retryAfter})
}

func (b bench) goDown() {
	b.join("z")
	b.turns["z"].Finish(Outcome{Result: Unreachable, Cause: errDown})
}

func TestUrgentGoesFirstThenKnownThenEachAddressInTurn(t *testing.T) {
	onBench(t, 1, 10, func(b bench) {
		b.join("a0 a1 a2 a3 b1 b2 c1")
		b.join("k1", ranked(Known))
		b.join("u1", ranked(Urgent))
		b.wantOrder("a0 u1 k1 a1 b1 c1 a2 b2 a3")
	})
}

func TestARequestThatComesBackGetsItsOldPlace(t *testing.T) {
	onBench(t, 1, 10, func(b bench) {
		b.join("a0 a1 a2")
		b.join("a3", func(r *Request) { r.Since = r.Since.Add(-time.Second) })
		b.wantOrder("a0 a3 a1 a2")
	})
}

func TestOverflowFallsOnTheAddressWithTheMostQueued(t *testing.T) {
	onBench(t, 1, 4, func(b bench) {
		b.join("a0 a1 a2 a3 a4 a5 b1")
		b.join("k1", ranked(Known))
		b.join("u1 u2 u3 u4 u5", ranked(Urgent))
		for _, name := range []string{"a3", "a4", "a5", "u5"} {
			b.wantRefused(name, ErrFull)
		}
		b.wantOrder("a0 u1 u2 u3 u4 k1 a1 b1 a2")
	})
}

func TestWorkThatNobodyAwaitsGoesLastAndIsDroppedFirst(t *testing.T) {
	unawaited := func(r *Request) { r.Deadline = func() time.Time { return time.Time{} } }
	onBench(t, 1, 3, func(b bench) {
		b.join("a0")
		b.join("a1 a2", unawaited)
		b.join("a3 a4")
		b.wantRefused("a1", ErrFull)
		b.wantOrder("a0 a3 a4 a2")
	})
}

func TestAQueueLongerThanTheWaitIsRefusedButAnotherAddressIsNot(t *testing.T) {
	onBench(t, 1, 100, func(b bench) {
		for name := range strings.FieldsSeq("w1 w2 w3 w4") {
			b.join(name)
			b.answer(name, 6*time.Second)
		}
		b.join("a0 a1 a2 a3 a4 a5 b1")
		b.wantRefused("a5", ErrTooLong)
		b.wantOrder("a0 a1 b1 a2 a3 a4")
	})
}

func TestADelayHoldsBackNothingUrgentAndNothingForLong(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		b.Delay(time.Hour)
		b.join("a1")
		b.join("u1", ranked(Urgent))
		time.Sleep(maxDelay - time.Millisecond)
		b.wantInFlight("u1")
		time.Sleep(time.Millisecond)
		b.wantInFlight("a1 u1")
	})
}

func TestAnOutageGetsOneProbeAtATimeUntilOneSucceeds(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		b.join("a1 a2")
		b.fail("a1", 0)
		b.fail("a2", 0)
		b.join("a1 a3 a4 a5")
		b.wantInFlight("")

		time.Sleep(maxProbeDelay)
		b.wantInFlight("a3") // a1 is older, but may be what breaks the provider
		b.fail("a3", 0)
		b.wantInFlight("")
		time.Sleep(maxProbeDelay)
		b.wantInFlight("a4")
		b.answer("a4", 0)
		b.wantInFlight("a1 a5")
	})
}

func TestOneTokenThatKeepsFailingIsNoOutage(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		for range 5 {
			b.join("a1")
			b.fail("a1", time.Minute)
		}
		b.join("b1 b2")
		b.wantInFlight("b1 b2")
	})
}

func TestAFailureFromBeforeTheLastAnswerIsNoOutage(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		b.join("a1 a2")
		time.Sleep(time.Second)
		b.join("b1")
		b.answer("b1", 0)
		b.fail("a1", 0)
		b.fail("a2", 0)
		b.join("b2 b3")
		b.wantInFlight("b2 b3")
	})
}

func TestNothingIsSentInAPauseAndWhatCannotOutlastItIsRefused(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		b.join("a1 a2 a3")
		b.fail("a1", 20*time.Second)
		b.fail("a2", 20*time.Second)
		b.answer("a3", 0)
		b.join("b1 b2")
		b.join("c1", func(r *Request) { r.Deadline = func() time.Time { return r.Since.Add(9 * time.Second) } })
		b.wantRefused("c1", errDown)

		time.Sleep(20*time.Second - time.Millisecond)
		b.wantInFlight("")
		time.Sleep(time.Millisecond)
		b.wantInFlight("b1")
	})
}

func TestAnOutageThatOutlastsTheWaitRefusesAtOnceButIsStillProbed(t *testing.T) {
	short := func(r *Request) { r.GiveUpAfter = time.Second }
	onBench(t, 8, 10, func(b bench) {
		b.goDown()
		b.join("a1 a2", short)
		time.Sleep(time.Second)
		b.fail("a1", 0)
		b.wantRefused("a2", errDown)
		b.join("a3", short)
		b.wantRefused("a3", errDown)

		// After a quiet spell the provider may be back, so a burst waits for the probe.
		time.Sleep(10 * time.Second)
		b.join("b1 b2 b3", short)
		b.wantInFlight("b1")
		b.answer("b1", 0)
		b.wantInFlight("b2 b3")
	})
}

func TestTheWindowShrinksForAProviderThatQueuesButNotForOneThatIsSlow(t *testing.T) {
	for name, c := range map[string]struct {
		took   func(i int) time.Duration
		window int
	}{
		"one at a time":   {func(i int) time.Duration { return time.Duration(i+1) * 100 * time.Millisecond }, minWindow},
		"eight at a time": {func(i int) time.Duration { return time.Duration(i/8+1) * time.Second }, 8},
		"slow":            {func(int) time.Duration { return 3 * time.Second }, 40},
	} {
		onBench(t, 40, 10, func(b bench) {
			var turns []*Turn
			for range 40 {
				turns = append(turns, b.Join(request("a")))
			}
			for i, turn := range turns {
				turn.Finish(Outcome{Result: Answered, Took: c.took(i)})
			}
			if b.pace.window != c.window {
				t.Errorf("%s: the window is %d", name, b.pace.window)
			}
		})
	}
}

func TestNoMixOfEventsBreaksALimitOrStrandsATurn(t *testing.T) {
	const concurrency, capacity = 3, 5
	for seed := range uint64(300) {
		onBench(t, concurrency, capacity, func(b bench) {
			random := rand.New(rand.NewPCG(seed, 0))
			var names []string
			for i := range 100 {
				switch random.IntN(4) {
				case 0:
					time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
				case 1:
					if len(names) > 0 {
						b.turns[names[random.IntN(len(names))]].Finish(Outcome{
							Result: Result(random.IntN(5)), Cause: errDown,
							Took: time.Duration(random.IntN(3)) * time.Second, RetryAfter: time.Duration(random.IntN(3)) * time.Second,
						})
					}
				default:
					names = append(names, fmt.Sprintf("%c%d", 'a'+random.IntN(3), i))
					b.join(names[len(names)-1], ranked(Rank(random.IntN(3))))
				}
				if sent, status := b.inFlightNames(), b.Status(); len(sent) > concurrency || status.Queued > 2*capacity {
					t.Fatalf("seed %d: %v are under way and %d queued", seed, sent, status.Queued)
				}
			}

			for range 20 { // the provider is well again
				time.Sleep(3 * time.Second)
				for _, name := range b.inFlightNames() {
					b.answer(name, 0)
				}
			}
			if status := b.Status(); status.Queued != 0 || b.inFlight != 0 || len(b.queue.lanes) != 0 {
				t.Fatalf("seed %d: %d are left under way, with %+v", seed, b.inFlight, status)
			}
		})
	}
}

func TestARareSlowAnswerDoesNotShrinkTheWindow(t *testing.T) {
	onBench(t, 40, 10, func(b bench) {
		for range 10 { // these stay under way, so that no answer is taken for an idle provider's
			b.Join(request("a"))
		}
		for i := range 200 {
			took := 100 * time.Millisecond
			if i%50 == 49 {
				took = 3 * time.Second
			}
			b.Join(request("a")).Finish(Outcome{Result: Answered, Took: took})
			if b.pace.window != 40 {
				t.Fatalf("after %d answers the window is %d", i+1, b.pace.window)
			}
		}
	})
}

func TestARequestThatSkipsTheDelayLeavesTheOthersInIt(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		b.Delay(time.Hour)
		b.join("a1")
		b.join("a2", func(r *Request) { r.SkipDelay = true })
		b.wantInFlight("a2")
	})
}

func TestAProbeThatHasFailedBeforeStillHasItsPauseHonoured(t *testing.T) {
	onBench(t, 8, 10, func(b bench) {
		b.join("a1 a2")
		b.fail("a1", 0)
		b.fail("a2", 0)
		b.join("a1")
		time.Sleep(maxProbeDelay)
		b.fail("a1", 10*time.Second)
		b.join("b1")
		time.Sleep(9 * time.Second)
		b.wantInFlight("")
	})
}

func TestStrangersWhoseTokensBreakTheProviderLockNobodyElseOut(t *testing.T) {
	for name, c := range map[string]struct {
		flooders, good string
		rank           Rank
		served         bool
	}{
		"another address":                {"aa", "b1", Stranger, true},
		"a known subject":                {"ab", "a1", Known, true},
		"but not when several are hit":   {"ab", "c1", Stranger, false},
		"and not the flood's own tokens": {"aa", "a1", Stranger, false},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, 8, 10, func(b bench) {
				for i := range 40 {
					time.Sleep(maxProbeDelay)
					bad := fmt.Sprintf("%c-%d", c.flooders[i%2], i)
					b.join(bad)
					b.fail(bad, 0)
				}
				b.join(c.good, ranked(c.rank))
				if !c.served {
					b.wantRefused(c.good, errDown)
					return
				}
				time.Sleep(maxProbeDelay)
				b.wantInFlight(c.good)
			})
		})
	}
}
