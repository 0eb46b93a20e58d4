package authz

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/authzbridge/authzbridge/exchange"
)

func TestACheckSkipsAWaitThatWouldFailUnlessItCannotBeRedirected(t *testing.T) {
	const wait = 50 * time.Millisecond
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(2 * wait)
		_, _ = io.WriteString(w, `{"access_token":"issued"}`)
	}))
	defer slow.Close()
	route := protected(t, slow.URL)
	a := newAuthorizer(t, Config{Check: CheckConfig{Budget: time.Hour, Wait: new(wait)}}, route)
	waits := func(method string) bool {
		p := a.live.Load().checkPatience(t.Context(), asCaller(method), time.Time{})
		p.provider = route.Exchange.Client()
		ctx, cancel := p.ForProvider()
		defer cancel()
		end, _ := ctx.Deadline()
		return end.Equal(p.providerUntil)
	}

	if !waits("GET") {
		t.Error("a Check does not wait for a provider of which nothing is known")
	}
	for i := range 4 {
		_, err := route.Exchange.Exchange(t.Context(), fmt.Sprint(i), false)
		must(t, err)
	}
	if waits("GET") || !waits("POST") {
		t.Errorf("for a slow provider, a GET waits: %t, and a POST of unknown length: %t", waits("GET"), waits("POST"))
	}
}

func TestTheSlowPathGoesRoundUntilGiveUpAfterAndNoFurther(t *testing.T) {
	for giveUpAfter, want := range map[time.Duration]int{0: 3, 5 * time.Second: 1, 15 * time.Second: 2} {
		withGateway(t, CheckConfig{GiveUpAfter: giveUpAfter}, func(t *testing.T, g gateway) {
			g.exchangeTakes(time.Minute)
			started, rounds := time.Now(), 0
			header := g.Answer(t.Context(), asCaller("GET"), Redirect(time.Time{})).Header
			for ; header.Get("Location") != "" && rounds < 10; rounds++ {
				req, w := httptest.NewRequest(http.MethodGet, header.Get("Location"), nil), httptest.NewRecorder()
				req.Host, req.Header = "api.test", http.Header{"Authorization": {"Bearer caller"}}
				g.PublicHandler().ServeHTTP(w, req)
				header = w.Header()
			}
			limit := g.live.Load().Check.GiveUpAfter
			if took := time.Since(started); rounds != want || took > limit || took < limit-time.Second || header.Get(CodeHeader) != "provider_unavailable" {
				t.Errorf("with %s: got %s after %d rounds and %s", limit, header.Get(CodeHeader), rounds, took)
			}
		})
	}
}

func TestRequestsPastMaxHeldGetACodedRefusalAtOnce(t *testing.T) {
	withGateway(t, CheckConfig{MaxHeld: 2}, func(t *testing.T, g gateway) {
		g.exchangeTakes(5 * time.Second)
		var all sync.WaitGroup
		for range 2 {
			all.Go(func() {
				if d := g.Decide(t.Context(), asCaller("GET"), time.Minute); d.Outcome != Allow {
					t.Errorf("one that was held got %+v", d.Reply)
				}
			})
		}
		time.Sleep(2 * time.Second)
		started := time.Now()
		if d := g.Decide(t.Context(), asCaller("GET"), time.Minute); d.Reply.Code != "provider_overloaded" || time.Since(started) != 0 {
			t.Errorf("got %+v after %s", d.Reply, time.Since(started))
		}
		all.Wait()
	})
}

func TestAGatewayWhoseClockIsBehindIsWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		g := newGateway(t, newAuthorizerWith(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, Config{}, public("open", "api.test", "")))
		for range 50 {
			g.check(asCaller("GET"), timestamppb.New(time.Now().Add(-90*time.Millisecond)), time.Second)
			time.Sleep(100 * time.Millisecond)
		}
		if strings.Count(log.String(), "behind_ms=90") != 1 || g.state().ClockBehind != 90*time.Millisecond {
			t.Errorf("the gauge reads %s, and the log:\n%s", g.state().ClockBehind, &log)
		}
	})
}

func TestKeySetsAreFetchedSideBySide(t *testing.T) {
	public, _, err := ed25519.GenerateKey(nil)
	must(t, err)
	var arrived sync.WaitGroup
	arrived.Add(2)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait() // for the other, which a fetch in sequence would never send
		_, _ = io.WriteString(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":"`+base64.RawURLEncoding.EncodeToString(public)+`"}]}`)
	}))
	defer keys.Close()
	var routes []Route
	for _, name := range []string{"a", "b"} {
		route := protected(t, keys.URL)
		verifier, err := route.Exchange.Client().Verifier(exchange.Validation{Issuer: keys.URL, JWKSURL: keys.URL + "/" + name})
		must(t, err)
		route.Name, route.PathPrefix, route.Verifier = name, "/"+name, verifier
		routes = append(routes, route)
	}
	table, err := Compile(routes)
	must(t, err)
	must(t, table.WarmKeys(t.Context()))
}

func TestABurstAtAProviderOfUnknownPaceEndsTheWaitsThatBeganBeforeIt(t *testing.T) {
	for checks, want := range map[int]time.Duration{20: 120 * time.Millisecond, 30: 23 * time.Millisecond} {
		withGateway(t, CheckConfig{}, func(t *testing.T, g gateway) {
			g.exchangeTakes(time.Second)
			var later sync.WaitGroup
			for i := 1; i < checks; i++ {
				later.Go(func() {
					time.Sleep(time.Duration(i) * time.Millisecond)
					g.Answer(t.Context(), asCaller("GET"), Redirect(time.Time{}))
				})
			}
			started := time.Now()
			if answer := g.Answer(t.Context(), asCaller("GET"), Redirect(time.Time{})); answer.Status != http.StatusFound || time.Since(started) != want {
				t.Errorf("the first of %d got %d after %s, want a redirect after %s", checks, answer.Status, time.Since(started), want)
			}
			later.Wait()
			time.Sleep(time.Second)
		})
	}
}
