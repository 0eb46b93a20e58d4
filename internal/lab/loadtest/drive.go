package loadtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// bodyOffsets is how many different bodies there are of each size.
const bodyOffsets = 4096

// driver is one run.
type driver struct {
	load   Load
	client *client
	tokens *pool
	// badShare is the share of requests whose token is garbage.
	badShare float64
	// url returns where the nth request goes.
	url func(n int) string
	// excuse returns why a failure could not have been avoided, or "". It may be nil.
	excuse func(result) string
	// busy reports whether the load must go on past its duration. It may be nil.
	busy     func() bool
	progress io.Writer
}

// run sends the load from began on, and returns once every request has ended. When ctx ends it
// sends no more.
func (d *driver) run(ctx context.Context, began time.Time) *Report {
	defer d.client.http.CloseIdleConnections()
	tally := newTally(began, d.load.Duration)
	stopProgress := d.showProgress(tally, began)
	noise := make([]byte, slices.Max(d.load.BodySizes)+bodyOffsets)
	rand.Read(noise)

	var open sync.WaitGroup
	pacer := vegeta.ConstantPacer{Freq: d.load.Rate, Per: time.Second}
	for burst := 0; burst < d.load.bursts() || d.busy != nil && d.busy(); burst++ {
		// Latency counts from when a request was due, so a generator that lags hides nothing.
		due := began
		if burst > 0 {
			offset, _ := pacer.Pace(0, uint64(burst*d.load.Burst-1))
			due = began.Add(offset)
		}
		if !sleep(ctx, time.Until(due)) {
			break
		}
		t := d.token()
		cold := !t.warm.Load()
		for i := range d.load.Burst {
			r := d.request(burst*d.load.Burst+i, t, noise)
			open.Go(func() { tally.add(d.send(r, due, cold)) })
		}
	}
	open.Wait()
	stopProgress()

	report := tally.report(d.load, d.tokens.used())
	if ctx.Err() != nil {
		report.fail("the run was interrupted")
	}
	return report
}

func (d *driver) token() *token {
	if mathrand.Float64() < d.badShare {
		return &token{value: rand.Text(), bad: true}
	}
	return d.tokens.take(mathrand.Float64() < *d.load.Cold)
}

func (d *driver) request(n int, t *token, noise []byte) request {
	r := request{method: d.load.Methods[mathrand.IntN(len(d.load.Methods))], url: d.url(n), token: t}
	if r.method == http.MethodPost || r.method == http.MethodPut || r.method == http.MethodPatch {
		r.body = noise[n%bodyOffsets:][:d.load.BodySizes[mathrand.IntN(len(d.load.BodySizes))]]
	}
	return r
}

func (d *driver) send(r request, due time.Time, cold bool) result {
	res := result{due: due, cold: cold}
	res.verdict, res.redirects = d.client.do(r)
	res.ended = time.Now()
	if res.outcome == delivered {
		d.tokens.delivered(r.token)
	} else if d.excuse != nil {
		if why := d.excuse(res); why != "" {
			res.verdict = verdict{outcome: unavoidable, reason: why}
		}
	}
	return res
}

func (d *driver) showProgress(t *tally, began time.Time) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var shower sync.WaitGroup
	shower.Go(func() {
		for d.progress != nil && sleep(ctx, max(d.load.Duration/20, time.Second)) {
			fmt.Fprintf(d.progress, "%4.0fs  %s\n", time.Since(began).Seconds(), t.soFar())
		}
	})
	return func() { cancel(); shower.Wait() }
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}
