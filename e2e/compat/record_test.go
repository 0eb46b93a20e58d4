package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

const loginTarget = "/page?section=2"

// recordStored has the release serve each kind of request once, and saves what that leaves behind.
func recordStored(t *testing.T, folder string) {
	stored := newSample(t, *checkout)
	s := start(t, buildRelease(t, "-overlay", longLifetimes(t)), stored)

	stored.Ticket = s.answers(s.api(acceptedToken), "exchange_pending").Get("Location")
	stored.Exchanged = s.arrives(s.api(acceptedToken)).Get("Authorization")
	harness.Denied(t, s.follow(s.api(rejectedToken)), http.StatusUnauthorized, "token_rejected")

	stored.Unfinished, stored.Finished = s.beginLogin(), s.beginLogin()
	stored.Session.Cookie = cookiesSet(s.answers(s.wiki(stored.Finished.Callback, stored.Finished.Cookie), "login_done"))
	stored.Session.Authorization = s.arrives(s.wiki("/", stored.Session.Cookie)).Get("Authorization")
	stored.Session.RefreshToken = s.provider.lastRefreshToken()

	dump, err := s.redis.Dump()
	harness.Must(t, err)
	stored.Redis = map[string][]byte{}
	for name, value := range dump {
		stored.Redis[name] = []byte(value)
	}
	text, err := json.MarshalIndent(stored, "", "  ")
	harness.Must(t, err)
	save(t, filepath.Join(folder, "stored.json"), string(text)+"\n")
}

// longLifetimes returns an overlay for `go build` that lengthens the three lifetimes which no setting
// can. Without it, a recorded ticket, login attempt or rejection would expire within minutes.
func longLifetimes(t *testing.T) (overlay string) {
	dir, replaced, count := t.TempDir(), map[string]string{}, 0
	constant := regexp.MustCompile(`(?m)\b(TTL|ticketTTL|attemptTTL|rejectionTTL) += .*$`)
	for i, path := range productFiles(t, *checkout) {
		source := read(t, path)
		if found := len(constant.FindAllString(source, -1)); found > 0 {
			count += found
			replaced[path] = filepath.Join(dir, fmt.Sprint(i, ".go"))
			source = constant.ReplaceAllString(source, fmt.Sprintf("$1 = time.Duration(%d)", sampleLife))
			harness.Must(t, os.WriteFile(replaced[path], []byte(source), 0o600))
		}
	}
	if count != 3 {
		t.Fatalf("%s matches %d constants and not 3; give it their current names", constant, count)
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replaced})
	harness.Must(t, err)
	overlay = filepath.Join(dir, "overlay.json")
	harness.Must(t, os.WriteFile(overlay, text, 0o600))
	return overlay
}

func (s *system) beginLogin() attempt {
	header := s.answers(s.wiki(loginTarget, ""), "login_required")
	authorization, err := url.Parse(header.Get("Location"))
	harness.Must(s.t, err)
	return attempt{Cookie: cookiesSet(header), Callback: callbackFor(authorization)}
}

// cookiesSet returns the Cookie header that a browser would send after a response.
func cookiesSet(header http.Header) string {
	var pairs []string
	for _, c := range (&http.Response{Header: header}).Cookies() {
		if c.Value != "" {
			pairs = append(pairs, c.Name+"="+c.Value)
		}
	}
	return strings.Join(pairs, "; ")
}
