package browser_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/loadtest"
)

// chartFaults lists the texts of the visible chart that are too small to read, or cut off.
const chartFaults = `(() => {
	const charts = [...document.querySelectorAll("svg")].filter(svg => svg.checkVisibility())
	if (charts.length != 1) return [charts.length + " charts"]
	const frame = charts[0].getBoundingClientRect()
	return [...charts[0].querySelectorAll("text")].filter(text => {
		const box = text.getBoundingClientRect(), size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a
		return size < 10.5 || box.left < frame.left - 1 || box.right > frame.right + 1 || box.bottom > frame.bottom + 1
	}).map(text => text.textContent)
})()`

func TestTheLoadReportFitsAndCanBeReadAtEveryWidth(t *testing.T) {
	slow := loadtest.Latency{Count: 1234567, Redirected: 123456, P50: 0.4, P90: 12345.6, P99: 23456.7, Max: 39999.9}
	report := loadtest.Report{
		Name: "https://api.example.com/a/long/path/with/no/place/to/break/a/line", Requests: 12345678, Cold: slow, Warm: slow,
		DeniedBy: map[string]int{"provider_reply_unusable": 1234}, Rig: &loadtest.RigCounts{},
		Faults:   []loadtest.Fault{{At: 40, What: "the first tokens have expired"}, {At: 120, What: "provider back to normal"}},
		Timeline: []loadtest.Step{{Cold: slow, Warm: slow, Failed: 1}, {At: 120, Cold: slow, Warm: slow, Unavoidable: 1}},
	}
	var page bytes.Buffer
	harness.Must(t, report.WriteHTML(&page))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(page.Bytes()) // the browser's own request for an icon may be cut off
	}))
	defer server.Close()

	tab := browser.Start(t)
	for _, width := range []int64{320, 390, 600, 800, 1280} {
		browser.Run(tab, chromedp.EmulateViewport(width, 800))
		tab.Open(server.URL)
		if over := browser.Eval[int](tab, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			t.Errorf("at %d px the page runs %d px off the screen", width, over)
		}
		if texts := browser.Eval[[]string](tab, chartFaults); len(texts) > 0 {
			t.Errorf("at %d px these cannot be read: %q", width, texts)
		}
	}
}
