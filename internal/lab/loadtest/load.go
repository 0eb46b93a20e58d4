// Package loadtest sends requests through a gateway at a fixed rate, and accounts for every one.
package loadtest

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"
)

const (
	maxRate      = 1_000_000
	maxBodyBytes = 64 << 20
)

// Load is the traffic of a run.
type Load struct {
	// Rate is in requests a second. They are sent on time whether or not earlier ones were answered.
	Rate     int
	Duration time.Duration
	// Burst is how many requests arrive together, with one token.
	Burst int
	// Cold is the share of requests that take a token which has not been sent before.
	Cold *float64
	// Each request takes one of Methods at random, and a POST, PUT or PATCH one of BodySizes.
	Methods   []string
	BodySizes []int
	// Timeout bounds a request, its redirects included.
	Timeout time.Duration
}

// or fills what l leaves unset from defaults.
func (l Load) or(defaults Load) Load {
	l.Rate, l.Duration = cmp.Or(l.Rate, defaults.Rate), cmp.Or(l.Duration, defaults.Duration)
	l.Burst, l.Cold = cmp.Or(l.Burst, defaults.Burst), cmp.Or(l.Cold, defaults.Cold)
	l.Timeout = cmp.Or(l.Timeout, defaults.Timeout)
	if len(l.Methods) == 0 {
		l.Methods = defaults.Methods
	}
	if len(l.BodySizes) == 0 {
		l.BodySizes = defaults.BodySizes
	}
	return l
}

// defaultLoad only reads, since the application may be a real one. Its bodies stay below the size
// that Envoy can redirect.
func defaultLoad() Load {
	return Load{
		Rate: 100, Duration: 10 * time.Second, Burst: 1, Cold: new(0.05), Timeout: 40 * time.Second,
		Methods: []string{http.MethodGet}, BodySizes: []int{100, 2_000, 32_000},
	}
}

func (l Load) validate() error {
	badMethod := func(method string) bool {
		_, err := http.NewRequest(method, "/", nil)
		return err != nil || method == ""
	}
	switch {
	case l.Rate < 1 || l.Rate > maxRate:
		return errors.New("--rate must be from 1 to 1000000")
	case l.Duration <= 0 || l.Timeout <= 0:
		return errors.New("--duration and --timeout must be positive")
	case l.Burst < 1 || l.Burst > maxConnections:
		return errors.New("--burst must be from 1 to 4096")
	case !(*l.Cold >= 0 && *l.Cold <= 1):
		return errors.New("--cold is a share, from 0 to 1")
	case slices.ContainsFunc(l.Methods, badMethod):
		return errors.New("--methods takes names such as GET,POST")
	case slices.Min(l.BodySizes) < 0 || slices.Max(l.BodySizes) > maxBodyBytes:
		return errors.New("--body-sizes must be from 0 to 67108864 bytes")
	}
	return nil
}

// bursts returns how many arrivals fill the duration.
func (l Load) bursts() int {
	return max(int(float64(l.Rate)*l.Duration.Seconds()+0.5)/l.Burst, 1)
}
