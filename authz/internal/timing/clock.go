package timing

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A gateway's clock is behind if every one of its Checks looks older than noticeable: at least
	// minChecks of them, over minSpan. One that looks older than impossible needs no span, since the
	// gateway would not still be waiting for it.
	noticeable = 40 * time.Millisecond
	impossible = 5 * time.Second
	minChecks  = 3
	minSpan    = 2 * time.Second

	// reportEvery spaces the reports about one gateway, and is how long one stands.
	reportEvery = time.Minute
	maxGateways = 1024
)

// Clocks finds gateways whose clock is behind. Their Checks seem to have been queued for that long, and
// so wait less. The zero Clocks is ready, and it is safe for concurrent use.
type Clocks struct {
	// streakCount is len(streaks), so that the usual Check takes no lock.
	streakCount atomic.Int64

	mu       sync.Mutex
	streaks  map[string]*streak
	behind   time.Duration
	behindAt time.Time
}

// streak is a run of Checks from one gateway that all looked old.
type streak struct {
	began, reported time.Time
	checks          int
	leastAge        time.Duration
}

// Observe takes the age of a Check by its gateway's stamp. gateway is called only if that matters. If
// the gateway's clock should be reported, it returns its name and how far behind it is.
func (c *Clocks) Observe(age time.Duration, gateway func() string) (name string, behind time.Duration) {
	if age < noticeable && c.streakCount.Load() == 0 {
		return "", 0
	}
	name = gateway()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.streakCount.Store(int64(len(c.streaks))) }()
	if age < noticeable {
		delete(c.streaks, name)
		return "", 0
	}

	now, s := time.Now(), c.streaks[name]
	if s == nil {
		if c.streaks == nil || len(c.streaks) >= maxGateways {
			c.streaks = map[string]*streak{}
		}
		s = &streak{began: now, leastAge: age}
		c.streaks[name] = s
	}
	s.checks++
	s.leastAge = min(s.leastAge, age)
	if s.checks < minChecks || s.leastAge < impossible && now.Sub(s.began) < minSpan {
		return "", 0
	}
	c.behind, c.behindAt = s.leastAge, now
	if now.Sub(s.reported) < reportEvery {
		return "", 0
	}
	s.reported = now
	return name, s.leastAge
}

// Behind returns how far a gateway's clock was lately found to be behind, or zero.
func (c *Clocks) Behind() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.behindAt) > reportEvery {
		return 0
	}
	return c.behind
}
