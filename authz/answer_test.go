package authz

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/ticket"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// buggySessions panics in every method that a request can reach.
type buggySessions struct{ Sessions }

func (buggySessions) Credential(Visit, *Login) string                 { panic("a token") }
func (buggySessions) Callback(context.Context, Visit, []*Login) Reply { panic("a token") }

func TestABugIsADenialThatQuotesNothingThroughEveryAdapter(t *testing.T) {
	provider, err := exchange.New("idp", exchange.Options{Issuer: "https://id.test", ClientID: "app"})
	must(t, err)
	var log bytes.Buffer
	a := newAuthorizerWith(t, Options{Sessions: buggySessions{}, Logger: slog.New(slog.NewTextHandler(&log, nil))}, Config{},
		Route{Name: "wiki", Hosts: []string{"api.test"}, Login: &Login{Provider: provider}})
	sealed := a.live.Load().tickets.Seal(ticket.Ticket{Host: "api.test", Target: "/", Expires: time.Now().Add(time.Minute)})

	for target, c := range map[string]struct {
		handler http.Handler
		status  int
	}{
		"/check/":                     {a.HoldHandler(), http.StatusTooManyRequests},
		"/forward-auth":               {a.HoldHandler(), http.StatusServiceUnavailable},
		exchangePath + "?t=" + sealed: {a.PublicHandler(), http.StatusServiceUnavailable},
		CallbackPath:                  {a.PublicHandler(), http.StatusServiceUnavailable},
	} {
		req, w := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
		req.Host, req.Header = "api.test", http.Header{"X-Forwarded-Host": {"api.test"}, "X-Forwarded-Uri": {"/"}}
		c.handler.ServeHTTP(w, req)
		if w.Code != c.status || w.Header().Get(CodeHeader) != "internal_error" {
			t.Errorf("%.20s: got %d %s", target, w.Code, w.Body)
		}
	}
	if resp, _ := newGateway(t, a).check(asCaller("GET"), nil, time.Minute); !strings.Contains(resp.GetDeniedResponse().GetBody(), "internal_error") {
		t.Errorf("gRPC: got %v", resp)
	}
	if d := a.Decide(t.Context(), asCaller("GET"), 0); d.Outcome != Deny || d.Reply.Code != "internal_error" {
		t.Errorf("Decide: got %+v", d)
	}
	if got := log.String(); strings.Count(got, "buggySessions") != 5 || strings.Contains(got, "a token") {
		t.Errorf("want five stacks and no token in the log, got:\n%s", got)
	}
}

func TestABugInAFlightIsNotBlamedOnTheProvider(t *testing.T) {
	withGateway(t, CheckConfig{}, func(t *testing.T, g gateway) {
		g.cache.Load(t.Context(), g.live.Load().Routes.CacheKeys("caller")[0], func(context.Context, bool) cache.Entry {
			time.Sleep(time.Millisecond)
			panic("a token")
		})
		if d := g.Decide(t.Context(), asCaller("GET"), time.Second); d.Reply.Code != "internal_error" || strings.Contains(d.Reply.Cause, "a token") {
			t.Errorf("got %+v", d.Reply)
		}
	})
}

func TestEveryWayOfWaitingGivesAColdRequestAResponseThatCanBeSent(t *testing.T) {
	withGateway(t, CheckConfig{}, func(t *testing.T, g gateway) {
		g.exchangeTakes(5 * time.Second)
		for name, c := range map[string]struct {
			waiting Waiting
			status  int
			took    time.Duration
		}{
			"the zero value": {Waiting{}, http.StatusServiceUnavailable, 0},
			"Hold":           {Hold(time.Second), http.StatusServiceUnavailable, time.Second},
			"Redirect":       {Redirect(time.Time{}), http.StatusFound, 120 * time.Millisecond},
		} {
			started := time.Now()
			got := g.Answer(t.Context(), asCaller("GET"), c.waiting)
			if took := time.Since(started); got.Allowed || got.Status != c.status || got.Header.Get(CodeHeader) != "exchange_pending" || took != c.took {
				t.Errorf("%s: got %+v after %s", name, got, took)
			}
		}
		if d := g.Decide(t.Context(), asCaller("GET"), 0); d.Outcome != Pending || d.Reply.Status != http.StatusServiceUnavailable {
			t.Errorf("Decide: got %+v", d)
		}
	})
}

func TestWithout2xxNothingThatIsNotAllowedLooksLikeSuccess(t *testing.T) {
	route := protected(t, "https://id.test")
	route.CORS, route.Metadata = &CORS{AllowOrigins: []string{"*"}}, &ResourceMetadata{AuthorizationServers: []string{"https://id.test"}}
	a := newAuthorizer(t, Config{}, route)
	for _, r := range []*Request{
		request("GET", "api.test", wellKnownMetadataPath),
		request("OPTIONS", "api.test", "/", "origin", "https://app.test", "access-control-request-method", "PUT"),
	} {
		plain, fitted := a.Answer(t.Context(), r, Hold(0)), a.Answer(t.Context(), r, Hold(0).Without2xx())
		if plain.Status/100 != 2 || fitted.Status/100 == 2 || plain.Allowed || fitted.Allowed {
			t.Errorf("%s: got %d, and %d without 2xx", r.Method, plain.Status, fitted.Status)
		}
	}
}

func TestAZeroPatienceWaitsForNothing(t *testing.T) {
	var p Patience
	for name, wait := range map[string]func() (context.Context, context.CancelFunc){"provider": p.ForProvider, "store": p.ForStore} {
		ctx, cancel := wait()
		if ctx.Err() == nil || p.Context().Err() != nil {
			t.Errorf("%s: the wait has error %v, and the request %v", name, ctx.Err(), p.Context().Err())
		}
		cancel()
	}
}

func TestCancellingAWaitTwiceFreesOnePlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAuthorizer(t, Config{})
		p := a.live.Load().checkPatience(t.Context(), asCaller("GET"), time.Time{})
		p.provider = protected(t, "https://id.test").Exchange.Client()
		_, cancel := p.ForProvider()
		cancel()
		cancel()
		if got := a.waiting.Load(); got != 0 {
			t.Errorf("%d are counted as waiting", got)
		}
	})
}

func TestEveryConstructorsErrorIsAConfigError(t *testing.T) {
	a := newAuthorizer(t, Config{})
	_, route := Compile([]Route{public("a", "a.test", "nope")})
	_, keys := cache.New(cache.Options{})
	_, provider := exchange.New("idp", exchange.Options{Issuer: "nope"})
	for _, c := range []struct {
		err  error
		path string
	}{
		{route, "routes[0].pathPrefix"}, {keys, "keys"}, {provider, "issuer"},
		{Config{PublicScheme: "ftp"}.Validate(), "publicScheme"}, {a.Update(Config{Routes: a.live.Load().Routes}), "keys"},
	} {
		if e, ok := errors.AsType[*ConfigError](c.err); !ok || e.Path != c.path {
			t.Errorf("want a ConfigError about %s, got %v", c.path, c.err)
		}
	}
}
