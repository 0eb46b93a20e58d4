package compat

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

func TestTodaysBridgeServesFromWhatAReleaseStored(t *testing.T) {
	eachRelease(t, recordStored, func(t *testing.T, folder string) {
		for name, check := range map[string]func(*testing.T, *system, *sample){
			"a token": servesToken, "a rejection": servesRejection, "a ticket": honoursTicket,
			"a session": servesSession, "a login under way": finishesLogin, "a used login": refusesReplay,
			"a session that is then revoked": endsSession,
		} {
			t.Run(name, func(t *testing.T) {
				var stored sample
				harness.Must(t, json.Unmarshal([]byte(read(t, filepath.Join(folder, "stored.json"))), &stored))
				check(t, start(t, harness.Binary(), &stored), &stored)
			})
		}
	})
}

func servesToken(t *testing.T, s *system, stored *sample) {
	if s.arrives(s.api(acceptedToken)).Get("Authorization") != stored.Exchanged {
		t.Error("the application did not get the stored token")
	}
}

func servesRejection(t *testing.T, s *system, _ *sample) {
	result := s.follow(s.api(rejectedToken))
	harness.Denied(t, result, http.StatusUnauthorized, "token_rejected")
	if got := result.Header.Get("WWW-Authenticate"); !strings.Contains(got, base64.StdEncoding.EncodeToString([]byte(claimsChallenge))) {
		t.Errorf("the claims challenge is lost: %s", got)
	}
	if len(s.provider.asked("subject_token")) > 0 {
		t.Error("the provider was asked again")
	}
}

func honoursTicket(t *testing.T, s *system, stored *sample) {
	call := s.api(acceptedToken)
	original := call.Target
	call.Target = stored.Ticket
	if got := s.answers(call, "exchange_done").Get("Location"); got != original {
		t.Errorf("want a redirect to %s, got %s", original, got)
	}
}

func servesSession(t *testing.T, s *system, stored *sample) {
	got := s.arrives(s.wiki("/", stored.Session.Cookie))
	if got.Get("Authorization") != stored.Session.Authorization || got.Get("X-Email") != "user@example.com" {
		t.Errorf("want the stored access token and the ID token's email, got %v", got)
	}
	s.answers(s.wiki("/_bridge/logout", stored.Session.Cookie), "logout_done")
	if revoked := s.provider.asked("token"); !slices.Contains(revoked, stored.Session.RefreshToken) {
		t.Errorf("want the stored refresh token revoked, got %v", revoked)
	}
}

func endsSession(t *testing.T, s *system, stored *sample) {
	call := s.wiki("/", stored.Session.Cookie)
	s.arrives(call)
	purge := exec.CommandContext(t.Context(), harness.Binary(), "purge", "--config", s.Bridges()[0].ConfigPath, "--subject", "user")
	purge.Env = []string{"REDIS_URL=redis://authzbridge:PASSWORD@" + s.redis.Address}
	if output, err := purge.CombinedOutput(); err != nil {
		t.Fatal(string(output), err)
	}
	harness.Eventually(t, 10*time.Second, func() error {
		if result := s.follow(call); result.Status != http.StatusFound {
			return fmt.Errorf("want a new login, got %s", result)
		}
		return nil
	})
}

func finishesLogin(t *testing.T, s *system, stored *sample) {
	header := s.answers(s.wiki(stored.Unfinished.Callback, stored.Unfinished.Cookie), "login_done")
	if got := header.Get("Location"); got != loginTarget {
		t.Errorf("want a redirect to %s, got %s", loginTarget, got)
	}
	s.arrives(s.wiki(loginTarget, cookiesSet(header)))
}

func refusesReplay(_ *testing.T, s *system, stored *sample) {
	s.answers(s.wiki(stored.Finished.Callback, stored.Finished.Cookie), "login_state_invalid")
}
