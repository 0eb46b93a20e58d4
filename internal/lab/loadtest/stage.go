package loadtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// warmTokens is how many callers come back again and again.
const warmTokens = 100

// Stage sends load through a rig, whose application echoes, so that a delivery is checked in full.
type Stage struct {
	rig      *rig.Rig
	tokens   *pool
	progress io.Writer
	warmed   int
}

// NewStage returns a stage on r. progress may be nil.
func NewStage(r *rig.Rig, progress io.Writer) *Stage {
	return &Stage{rig: r, progress: progress, tokens: &pool{keep: warmTokens, fresh: func(n int) *token {
		account := "caller-" + strconv.Itoa(n)
		return &token{value: r.Provider.APIToken(account), account: account}
	}}}
}

// Warm has the returning callers' tokens exchanged, outside any report.
func (s *Stage) Warm() error {
	c := newClient(defaultLoad().Timeout, nil, inspectEcho)
	defer c.http.CloseIdleConnections()
	var group errgroup.Group
	group.SetLimit(warmTokens / 4)
	for range warmTokens {
		group.Go(func() error {
			r := request{method: http.MethodGet, url: s.rig.URL() + "/warm", token: s.tokens.take(true)}
			if v, _ := c.do(r); v.outcome != delivered {
				return fmt.Errorf("a request failed before the run began: %s", v.reason)
			}
			s.tokens.delivered(r.token)
			return nil
		})
	}
	s.warmed = warmTokens
	return group.Wait()
}

// Run sends load, with no fault.
func (s *Stage) Run(ctx context.Context, load Load) (*Report, error) {
	return s.play(ctx, Scenario{}, load.or(rigLoad()))
}

func (s *Stage) play(ctx context.Context, scenario Scenario, load Load) (*Report, error) {
	if err := load.validate(); err != nil {
		return nil, err
	}
	failedBefore, err := s.rig.Envoy.FailedChecks()
	if err != nil {
		return nil, err
	}

	script := &script{ctx: ctx, rig: s.rig, began: time.Now(), duration: load.Duration, progress: s.progress}
	var playing atomic.Bool
	var faults errgroup.Group
	if scenario.fault != nil {
		playing.Store(true)
		faults.Go(func() error {
			defer playing.Store(false)
			return scenario.fault(script)
		})
	}
	d := driver{
		load: load, client: newClient(load.Timeout, nil, inspectEcho), tokens: s.tokens, badShare: scenario.badShare,
		url:    func(n int) string { return s.rig.URL() + "/orders/" + strconv.Itoa(n) + "?q=a%20b" },
		excuse: script.excuse, busy: playing.Load, progress: s.progress,
	}
	report := d.run(ctx, script.began)
	if err := faults.Wait(); err != nil {
		return nil, fmt.Errorf("injecting the fault: %w", err)
	}

	failed, err := s.rig.Envoy.FailedChecks()
	if err != nil {
		return nil, err
	}
	exchanges := s.rig.Provider.Stats().Exchanges
	report.Rig = &RigCounts{exchanges, float64(exchanges) / float64(max(report.Tokens, 1)), failed - failedBefore}
	report.WarmedTokens = s.warmed
	report.Name, report.About, report.Faults = scenario.Name, scenario.About, append(report.Faults, script.faults...)
	if report.Rig.FailedChecks > report.Dropped+report.Unavoidable {
		report.fail(fmt.Sprintf("Envoy counts %d failed Checks, more than the clients saw", report.Rig.FailedChecks))
	}
	return report, nil
}

// inspectEcho compares what the application received with what was sent.
func inspectEcho(r request, resp *http.Response, body []byte) verdict {
	if resp.Header.Get(rig.AppHeader) == "" {
		return unexpectedStatus(resp)
	}
	var echo rig.Echo
	v := verdict{outcome: damaged}
	switch {
	case json.Unmarshal(body, &echo) != nil:
		v.reason = "unreadable echo"
	case r.token.bad:
		v.reason = "a bad token was let through"
	case echo.Method != r.method || echo.Target != resp.Request.URL.RequestURI():
		v.reason = "wrong method or URL"
	case echo.BodySHA256 != rig.Digest(r.body):
		v.reason = "wrong body"
	case echo.Claim("sub") != r.token.account || echo.Header.Get("Authorization") == "Bearer "+r.token.value:
		v.reason = "wrong token"
	default:
		v.outcome = delivered
	}
	return v
}
