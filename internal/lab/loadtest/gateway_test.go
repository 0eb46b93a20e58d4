package loadtest

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/authz"
)

func serve(t *testing.T, handler http.HandlerFunc) Gateway {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Gateway{URL: server.URL + "/orders?key=hush", TokenFile: tokenFile(t, "# two callers\nhush-1\r\n\nhush-2\nhush-1\n")}
}

func tokenFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// sendTen fills in what load leaves unset, for ten requests.
func sendTen(t *testing.T, g Gateway, load Load) *Report {
	t.Helper()
	report, err := g.Run(t.Context(), load.or(Load{Rate: 1000, Duration: 10 * time.Millisecond}), nil)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func answer(status int, code, location, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if code != "" {
			w.Header().Set(authz.CodeHeader, code)
		}
		w.Header().Set("Location", location)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// viaSlowPath sends each request round by the slow path, as the bridge does with a cold one.
func viaSlowPath(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/_bridge/exchange" {
			answer(status, "exchange_done", "/orders?key=hush", "")(w, r)
		} else if r.Referer() == "" {
			answer(status, "exchange_pending", "/_bridge/exchange?t=hush", "")(w, r)
		}
	}
}

func lostSlowPath(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/_bridge/exchange" {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		viaSlowPath(http.StatusTemporaryRedirect)(w, r)
	}
}

func TestEveryEndOfARequestIsAccountedFor(t *testing.T) {
	for name, c := range map[string]struct {
		handler   http.HandlerFunc
		statuses  []int
		want      string
		redirects int
	}{
		"a 2xx":                     {handler: answer(204, "", "", ""), want: "delivered"},
		"an expected status":        {handler: answer(404, "", "", "none"), statuses: []int{404}, want: "delivered"},
		"a 2xx that is not":         {handler: answer(200, "", "", ""), statuses: []int{404}, want: "dropped status 200"},
		"an empty 403":              {handler: answer(403, "", "", ""), statuses: []int{403}, want: "dropped empty 403"},
		"the application's 403":     {handler: answer(403, "", "", "no"), statuses: []int{403}, want: "delivered"},
		"the gateway's 503":         {handler: answer(503, "", "", "no healthy upstream"), want: "dropped status 503"},
		"a denial":                  {handler: answer(401, "token_rejected", "", "{}"), want: "denied token_rejected"},
		"a round by 307":            {handler: viaSlowPath(307), want: "delivered", redirects: 20},
		"a round that loses a POST": {handler: viaSlowPath(302), want: "damaged a redirect changed the method or URL", redirects: 20},
		"a slow path that is gone":  {handler: lostSlowPath, statuses: []int{503}, want: "dropped status 503", redirects: 10},
		"endless rounds":            {handler: answer(307, "exchange_pending", "/again", ""), want: "denied exchange_pending", redirects: 90},
		"the application's 302":     {handler: answer(302, "", "/login", ""), want: "dropped status 302"},
		"a closed connection":       {handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, want: "dropped connection broken"},
	} {
		t.Run(name, func(t *testing.T) {
			g := serve(t, c.handler)
			g.Statuses = c.statuses
			r := sendTen(t, g, Load{Methods: []string{http.MethodPost}})

			outcome, reason, _ := strings.Cut(c.want, " ")
			got := map[string]int{
				"delivered": r.Delivered, "dropped": r.DroppedBy[reason], "denied": r.DeniedBy[reason], "damaged": r.DamagedBy[reason],
			}[outcome]
			if got != 10 || r.Requests != 10 || r.Redirects != c.redirects || r.Passed != (outcome == "delivered") {
				t.Errorf("want all %s after %d redirects, got %+v", c.want, c.redirects, r)
			}
			var all bytes.Buffer
			for _, write := range []func(io.Writer) error{r.WriteText, r.WriteJSON, r.WriteHTML} {
				if err := write(&all); err != nil || strings.Contains(all.String(), "hush") {
					t.Errorf("a report holds a secret, or failed with %v:\n%s", err, &all)
				}
			}
		})
	}
}

func TestOneLossAmongDeliveriesFailsTheRunButOneRefusedTokenDoesNot(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		passed bool
	}{{401, "token_rejected", true}, {503, "provider_unavailable", false}, {429, "provider_unavailable", false}, {403, "", false}} {
		var seen atomic.Int64
		r := sendTen(t, serve(t, func(w http.ResponseWriter, req *http.Request) {
			if seen.Add(1) == 1 {
				answer(c.status, c.code, "", "")(w, req)
			}
		}), Load{})
		if r.Delivered != 9 || r.Passed != c.passed {
			t.Errorf("one %d %s: %d delivered, %s", c.status, c.code, r.Delivered, r.Verdict())
		}
	}
}

func TestRequestsArriveOnTimeThoughNoneIsAnswered(t *testing.T) {
	var arrived atomic.Int64
	all := make(chan struct{})
	r := sendTen(t, serve(t, func(_ http.ResponseWriter, req *http.Request) {
		if arrived.Add(1) == 10 {
			close(all)
		}
		select {
		case <-all:
		case <-req.Context().Done():
		}
	}), Load{Rate: 50, Duration: 200 * time.Millisecond, Timeout: 10 * time.Second})
	// The first was due at 0 ms, and answered once the last, due at 180 ms, had come.
	if r.Cold.Count != 10 || r.Cold.Max < 180 {
		t.Errorf("want 10 cold deliveries, the slowest after 180 ms or more, got %+v", r.Cold)
	}
}

func TestARequestThatIsNeverAnsweredIsDropped(t *testing.T) {
	r := sendTen(t, serve(t, func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }), Load{Timeout: 50 * time.Millisecond})
	if r.DroppedBy["timeout"] != 10 {
		t.Errorf("dropped: %v", r.DroppedBy)
	}
}

func TestTheTokensHeadersAndBodiesThatWereAskedForAreSent(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]bool{}
	g := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen[r.Header.Get("Authorization")] = r.Method == http.MethodPut && len(body) == 7 && r.Host == "api.test" && r.Header.Get("X-Team") == "a: b"
	})
	g.Headers = []string{"host: api.test", "X-Team: a: b"}
	r := sendTen(t, g, Load{Cold: new(1.0), Methods: []string{http.MethodPut}, BodySizes: []int{7}})
	if r.Tokens != 2 || !maps.Equal(seen, map[string]bool{"Bearer hush-1": true, "Bearer hush-2": true}) {
		t.Errorf("%d tokens; arrived as asked: %v", r.Tokens, seen)
	}
}

func TestATokenIsNeverTakenToAnotherOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	if r := sendTen(t, serve(t, answer(307, "exchange_pending", other.URL, "")), Load{}); r.Denied != 10 {
		t.Errorf("%d denied", r.Denied)
	}
}

func TestAnInterruptedRunReportsWhatItSentAndFails(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	r, err := serve(t, func(http.ResponseWriter, *http.Request) { interrupt() }).Run(ctx, Load{Rate: 10, Duration: time.Minute}, nil)
	if err != nil || r.Passed || r.Delivered == 0 || r.Delivered != r.Requests || r.Requests == 600 {
		t.Errorf("got %+v (error: %v)", r, err)
	}
}

func TestBadInputIsRefusedByNameWithoutBeingQuoted(t *testing.T) {
	for want, spoil := range map[string]func(*Gateway, *Load){
		"--url":           func(g *Gateway, _ *Load) { g.URL = strings.Replace(g.URL, "//", "//me:hush@", 1) },
		"--tokens":        func(g *Gateway, _ *Load) { g.TokenFile = "hush-1" },
		"holds no token":  func(g *Gateway, _ *Load) { g.TokenFile = tokenFile(t, "# none\n") },
		"tokens:2:":       func(g *Gateway, _ *Load) { g.TokenFile = tokenFile(t, "a\nBearer hush\n") },
		"--header":        func(g *Gateway, _ *Load) { g.Headers = []string{"hush"} },
		"--expect-status": func(g *Gateway, _ *Load) { g.Statuses = []int{20} },
		"--rate":          func(_ *Gateway, l *Load) { l.Rate = -1 },
		"--duration":      func(_ *Gateway, l *Load) { l.Duration = -time.Second },
		"--burst":         func(_ *Gateway, l *Load) { l.Burst = -1 },
		"--cold":          func(_ *Gateway, l *Load) { l.Cold = new(5.0) },
		"--methods":       func(_ *Gateway, l *Load) { l.Methods = []string{"GET POST"} },
		"--body-sizes":    func(_ *Gateway, l *Load) { l.BodySizes = []int{1, -1} },
	} {
		g, load := serve(t, func(http.ResponseWriter, *http.Request) { t.Errorf("%s: a request was sent", want) }), Load{}
		spoil(&g, &load)
		if _, err := g.Run(t.Context(), load, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("want an error that says %q, got %v", want, err)
		}
	}
}
