// Package browser drives headless Chromium for tests.
package browser

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// stepTimeout is generous, as it only bounds a failure.
const stepTimeout = time.Minute

// Tab is one page. Its methods end the test on an error, so they belong on the test's goroutine.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Start runs Chromium with an empty profile for the length of the test, and returns its first tab.
// Every name under .test leads to loopback, and no other name but localhost resolves.
func Start(t testing.TB, extra ...chromedp.ExecAllocatorOption) *Tab {
	t.Helper()
	program, err := rig.Tool("chromium", "make chromium")
	harness.Must(t, err)
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), slices.Concat(
		chromedp.DefaultExecAllocatorOptions[:], // headless, with no first run, sync or background networking
		[]chromedp.ExecAllocatorOption{
			chromedp.ExecPath(program),
			chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("no-sandbox", os.Getuid() == 0),
			chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		},
		extra,
	)...)
	t.Cleanup(cancel)
	return open(ctx, t)
}

// NewTab opens another tab, which shares this one's cookies.
func (tab *Tab) NewTab() *Tab {
	tab.t.Helper()
	return open(tab.ctx, tab.t)
}

func open(parent context.Context, t testing.TB) *Tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent)
	t.Cleanup(cancel)
	// The first call binds the browser's life to its context, so that cannot carry the deadline.
	defer time.AfterFunc(stepTimeout, cancel).Stop()
	harness.Must(t, chromedp.Do(ctx))
	return &Tab{t, ctx}
}

// Context is for calling chromedp directly. It has no deadline.
func (tab *Tab) Context() context.Context { return tab.ctx }

// Open navigates to url, through any redirects, and returns the status of the page that loads.
func (tab *Tab) Open(url string) int {
	tab.t.Helper()
	return tab.Follow(chromedp.Navigate(url))
}

// Follow runs steps that start a navigation, such as a click, and returns the status of the page that loads.
func (tab *Tab) Follow(steps ...chromedp.Action[chromedp.Void]) int {
	tab.t.Helper()
	return Run(tab, func(ctx context.Context, _ *chromedp.Target) (int, error) {
		response, err := chromedp.RunResponse(ctx, steps...)
		if response == nil {
			return 0, err
		}
		return int(response.Status), err
	})
}

// Run returns the value of an action.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, stepTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	harness.Must(tab.t, err)
	return value
}

// Eval returns the value of a JavaScript expression, decoded as JSON. It awaits a promise.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}
