package loadtest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func TestAnEchoThatDiffersInAnyWayIsDamage(t *testing.T) {
	jwt := func(subject, signature string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"`+subject+`"}`)) + "." + signature
	}
	for name, c := range map[string]struct {
		spoil func(*rig.Echo, *token)
		want  string
	}{
		"intact":        {func(*rig.Echo, *token) {}, ""},
		"method":        {func(e *rig.Echo, _ *token) { e.Method = http.MethodGet }, "wrong method or URL"},
		"target":        {func(e *rig.Echo, _ *token) { e.Target = "/a?q=a b" }, "wrong method or URL"},
		"body":          {func(e *rig.Echo, _ *token) { e.BodySHA256 = rig.Digest(nil) }, "wrong body"},
		"other account": {func(e *rig.Echo, _ *token) { e.Header.Set("Authorization", "Bearer "+jwt("bob", "issued")) }, "wrong token"},
		"not exchanged": {func(e *rig.Echo, t *token) { e.Header.Set("Authorization", "Bearer "+t.value) }, "wrong token"},
		"two tokens":    {func(e *rig.Echo, t *token) { e.Header.Add("Authorization", "Bearer "+t.value) }, "wrong token"},
		"bad token":     {func(_ *rig.Echo, t *token) { t.bad = true }, "a bad token was let through"},
	} {
		r := request{method: http.MethodPost, body: []byte("order"), token: &token{value: jwt("ann", "sent"), account: "ann"}}
		echo := rig.Echo{Method: r.method, Target: "/a?q=a%20b", BodySHA256: rig.Digest(r.body),
			Header: http.Header{"Authorization": {"Bearer " + jwt("ann", "issued")}}}
		resp := &http.Response{Header: http.Header{rig.AppHeader: {"1"}}, Request: httptest.NewRequest(r.method, echo.Target, nil)}
		c.spoil(&echo, r.token)
		body, _ := json.Marshal(echo)
		if v := inspectEcho(r, resp, body); v.reason != c.want || (v.outcome == delivered) != (c.want == "") {
			t.Errorf("%s: got %+v, want %q", name, v, c.want)
		}
	}
}

func TestAnyDenialOfATokenThatIsKnownToBeGoodIsWrong(t *testing.T) {
	if !denial(&token{account: "ann"}, "token_rejected", 401).wrongly || denial(&token{bad: true}, "token_rejected", 401).wrongly {
		t.Error("a 401 is wrong for a good token, and only for that")
	}
}

func TestOnlyAMatchingFailureThatOverlapsTheFaultIsExcused(t *testing.T) {
	var s script
	s.expectLoss("physics", func(r result) bool { return r.cold })()
	before, after := time.Now().Add(-time.Minute), time.Now().Add(time.Minute)
	for _, c := range []struct {
		result
		want string
	}{
		{result{due: before, ended: after, cold: true}, "physics"},
		{result{due: before, ended: after}, ""},
		{result{due: before, ended: before, cold: true}, ""},
		{result{due: after, ended: after, cold: true}, ""},
	} {
		if got := s.excuse(c.result); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.result, got, c.want)
		}
	}
}

func TestLatencyIsKeptApartByTemperatureAndByWhenTheRequestWasDue(t *testing.T) {
	began := time.Now()
	tally := newTally(began, 50*time.Second)
	for ms := 1; ms <= 101; ms++ {
		tally.add(result{due: began, ended: began.Add(time.Duration(ms) * time.Millisecond)})
	}
	later := began.Add(2 * time.Second)
	tally.add(result{due: later, ended: later.Add(3 * time.Second), cold: true, redirects: 2})
	tally.add(result{due: later, verdict: verdict{outcome: unavoidable, reason: "physics"}})

	r := tally.report(Load{}, 1)
	if r.Warm.P50 != 51 || r.Warm.Max != 101 || r.Cold != (Latency{1, 1, 3000, 3000, 3000, 3000}) || r.Requests != 103 || !r.Passed {
		t.Errorf("got %+v", r)
	}
	if len(r.Timeline) != 3 || r.Timeline[0].Warm != r.Warm || r.Timeline[2] != (Step{At: 2, Cold: r.Cold, Unavoidable: 1}) {
		t.Errorf("got %+v", r.Timeline)
	}
}

func TestTextAndPageListTheFaultsAndTheTokensThatWereWarmed(t *testing.T) {
	r := Report{Tokens: 130, WarmedTokens: 100, Faults: []Fault{{1.5, "Redis frozen"}}}
	var text, page strings.Builder
	if err := errors.Join(r.WriteText(&text), r.WriteHTML(&page)); err != nil {
		t.Fatal(err)
	}
	for _, got := range []string{text.String(), page.String()} {
		for _, want := range []string{"100 of them warmed before the run", "1.5 s", "Redis frozen"} {
			if !strings.Contains(got, want) {
				t.Errorf("want %q in\n%s", want, got)
			}
		}
	}
}

func TestThePageMarksFaultsAndKeepsTextAsText(t *testing.T) {
	const markup = "<script>x</script>"
	r := Report{Name: markup, DeniedBy: map[string]int{markup: 1}, Faults: []Fault{{1, "killed " + markup}}, Timeline: []Step{{Failed: 1}}}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		">1. killed &lt;script&gt;": true, "<li>At 1.0 s: killed &lt;script&gt;": true, ">failed</text>": true, "log scale</text>": true,
		"<dt>cold": true, "<dt>warm": true, "<dt>damaged": true, "<dt>unavoidable": true,
		"<script": false, "NaN": false, "Inf": false, "before the run": false,
	} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("holds %q: want %t in\n%s", text, want, &page)
		}
	}
}
