package browser_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// startDemo runs `make demo KEEP=1` for the length of the test, and returns what it printed and its wiki's URL.
func startDemo(t *testing.T) (printed, wiki string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "make", "--no-print-directory", "-C", "../..", "demo", "KEEP=1")
	cmd.Stderr, cmd.Cancel = os.Stderr, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout, err := cmd.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it ends by the signal

	invitation := regexp.MustCompile(`open (http://\S+)`)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		printed += lines.Text() + "\n"
		if m := invitation.FindStringSubmatch(lines.Text()); m != nil {
			return printed, m[1]
		}
	}
	t.Fatalf("the demo ended after:\n%s", printed)
	return "", ""
}

func TestTheDemoSaysWhatItWaitsForAndLeavesAWayOn(t *testing.T) {
	printed, wiki := startDemo(t)
	if !strings.HasPrefix(printed, "Compiling") {
		t.Errorf("the demo compiles without saying so:\n%s", printed)
	}

	tab := browser.Start(t)
	// Polling, as a page that comes from the browser's history loads no response to wait for.
	await := func(want string) {
		t.Helper()
		harness.Eventually(t, 15*time.Second, func() error {
			text, err := chromedp.Run(tab.Context(), chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
			if err == nil && !strings.Contains(text, want) {
				err = fmt.Errorf("the page says %q, want %q", text, want)
			}
			return err
		})
	}
	do := func(script, want string) {
		t.Helper()
		browser.Eval[int](tab, "setTimeout(() => {"+script+"})")
		await(want)
	}
	const back, followLink = `history.back()`, `document.links[0].click()`
	logIn := fmt.Sprintf(`username.value = %q; password.value = %q; document.forms[0].submit()`, idp.ZitadelUser, idp.ZitadelPassword)

	tab.Open(wiki)
	do(logIn, "You are logged in")
	do(back, "already been used")
	do(followLink, "You are logged in")

	do(followLink, "You are logged out")
	do(followLink, "Username")
	do(logIn, "You are logged in")

	do(followLink, "You are logged out")
	do(back, "Username")
	do(logIn, "You are logged in")
}
