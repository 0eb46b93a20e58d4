package doctor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// checkExchange times the route's whole decision on the token, with a warm connection and keys as the
// bridge would have. The token that it yields is dropped.
func (d *doctor) checkExchange(ctx context.Context, route *authz.Route) {
	switch {
	case d.Token == "":
		d.note(ctx, "Exchange", "token", skipped("give one with --token-file"))
		return
	case route == nil:
		d.note(ctx, "Exchange", "route", skipped("the file has no exchange for this request"))
		return
	}

	var provider *exchange.Client
	if route.Exchange != nil {
		provider = route.Exchange.Client()
	} else {
		provider = route.Verifier.Client()
	}
	d.step(ctx, "Exchange", "route "+route.Name+", provider "+provider.Name(), func(ctx context.Context, wait waitFunc) Finding {
		wait("provider " + provider.Name() + " to exchange the token")
		err := provider.Warm(ctx)
		for _, step := range route.Then {
			err = cmp.Or(err, step.Client().Warm(ctx))
		}
		if err == nil && route.Verifier != nil {
			err = route.Verifier.Warm(ctx)
		}
		if err != nil {
			return diagnoseProvider(err)
		}
		started := time.Now()
		var log bytes.Buffer
		decision, err := d.decide(ctx, *route, &log)
		took := time.Since(started)
		switch {
		case err != nil:
			return internalError(err.Error())
		case decision.Outcome != authz.Allow:
			return diagnoseReply(decision.Reply)
		}
		if absent := absentClaims(log.Bytes()); absent != "" {
			return claimAbsent(absent)
		}

		check := d.cfg.Authz.WithDefaults().Check
		verdict := "inside check.wait (" + brief(*check.Wait) + "), so it costs no redirect"
		if took > *check.Wait {
			verdict = "over check.wait (" + brief(*check.Wait) + "), so a cold request is redirected through /_bridge/, or held in hold mode"
		}
		return passed("took %s%s against a budget of %s: %s", brief(took), stepTimes(log.Bytes()), brief(check.Budget), verdict)
	})
}

// decide gives the token to a bridge that has only this route, and an empty cache that it shares with nobody.
func (d *doctor) decide(ctx context.Context, route authz.Route, log io.Writer) (authz.Decision, error) {
	const host = "doctor.invalid"
	route.Hosts, route.PathPrefix, route.Methods, route.Login = []string{host}, "", nil, nil
	route.Allow = "" // it is about a real request, which the gateway's steps send
	if route.Exchange == nil {
		route.TokenHeader = ""
	}
	if route.Verifier == nil {
		route.RequiredClaims = nil             // they were a session's
		route.Outbound = route.LendsOwnToken() // with its login gone, it needs no caller
	}
	config := d.cfg.Authz
	tokens, err := cache.New(cache.Options{Keys: config.Keys})
	if err != nil {
		return authz.Decision{}, err
	}
	defer tokens.Close(ctx)
	if config.Routes, err = authz.Compile([]authz.Route{route}); err != nil {
		return authz.Decision{}, err
	}
	bridge, err := authz.New(authz.Options{Cache: tokens, Logger: slog.New(slog.NewJSONHandler(log, nil))}, config)
	if err != nil {
		return authz.Decision{}, err
	}
	header := map[string]string{strings.ToLower(cmp.Or(route.CredentialHeader, "authorization")): "Bearer " + d.Token}
	return bridge.Decide(ctx, &authz.Request{Method: http.MethodGet, Host: host, Target: "/", Header: header, Outbound: route.Outbound}, d.Timeout), nil
}

func diagnoseReply(reply authz.Reply) Finding {
	if failure := reply.Failure(); failure != nil {
		return diagnoseProvider(failure)
	}
	return diagnoseCode(reply.Code, strings.TrimSpace(reply.Code+": "+reply.Detail+" "+reply.Cause))
}

// absentClaims describes the claims that a decision's log reports as in no token, or returns "".
func absentClaims(log []byte) string {
	var absent, present []string
	for line := range bytes.Lines(log) {
		if entry := claims.Parse(line); entry.Text("claim") != "" {
			absent, present = append(absent, entry.Text("claim")), entry.Values("present")
		}
	}
	if len(absent) == 0 {
		return ""
	}
	return "no token has " + strings.Join(absent, " or ") + "; they have " + cmp.Or(strings.Join(present, ", "), "no claims that can be read")
}

// stepTimes lists how long each step of a chain took, by a decision's log, or returns "".
func stepTimes(log []byte) string {
	var steps []string
	for line := range bytes.Lines(log) {
		if entry := claims.Parse(line); entry.Text("step") != "" {
			ms, _ := entry.Number("duration_ms")
			steps = append(steps, fmt.Sprintf("step %s at %s %s", entry.Text("step"), entry.Text("provider"), brief(time.Duration(ms*float64(time.Millisecond)))))
		}
	}
	if len(steps) == 0 {
		return ""
	}
	return " (" + strings.Join(steps, ", ") + ")"
}
