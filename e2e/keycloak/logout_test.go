package keycloak_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// untilRefused sends until 30 requests in a row get code, which is every replica several times. It returns
// when the last that was let through was sent.
func untilRefused(t *testing.T, code string, send func() rig.Result) (lastAllowed time.Time) {
	t.Helper()
	for inARow, deadline := 0, time.Now().Add(30*time.Second); inARow < 30; time.Sleep(5 * time.Millisecond) {
		sent := time.Now()
		switch result := send(); {
		case result.Code == code:
			inARow++
		case result.Echo == nil || sent.After(deadline):
			t.Fatalf("want %s, got %s", code, result)
		default:
			inARow, lastAllowed = 0, sent
		}
	}
	return lastAllowed
}

func (k *keycloak) testBackchannelLogout(t *testing.T) {
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, func(*testing.T, *realm) []string {
		return []string{validateLine, "\n"} // a session's token is not for the audience "bridge"
	})
	person := g.personID(t)
	for range 3 { // each login but the first comes right after a logout
		visit := g.logIn(t)
		// The wiki calls an API with the token that it was given.
		api := rig.Call{Host: ordersHost, Token: strings.TrimPrefix(visit("/").Echo.Header.Get("Authorization"), "Bearer ")}
		for range 9 {
			harness.Intact(t, visit("/"), rig.Call{}, person)
			harness.Intact(t, g.Do(api), api, person)
		}

		g.admin(t, http.MethodPost, "/users/"+person+"/logout", "")
		loggedOut := time.Now()
		last := untilRefused(t, "login_required", func() rig.Result { return visit("/") })
		untilRefused(t, "token_rejected", func() rig.Result { return g.Do(api) })
		t.Logf("the last request was let through %s after Keycloak answered the administrator", max(last.Sub(loggedOut), 0))
	}
}

func (k *keycloak) testPurgeSubject(t *testing.T) {
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, nil)
	person, token := g.personID(t), g.personsTokens(t).AccessToken
	g.deliver(t, token)
	g.admin(t, http.MethodPut, "/users/"+person, `{"enabled": false}`)
	for range 9 {
		g.deliver(t, token) // Keycloak tells the bridge nothing
	}

	purge := exec.CommandContext(t.Context(), harness.Binary(), "purge", "--config", g.Bridges()[0].ConfigPath, "--subject", person)
	if output, err := purge.CombinedOutput(); err != nil {
		t.Fatal(string(output), err)
	}
	untilRefused(t, "token_rejected", func() rig.Result { return g.Do(rig.Call{Host: ordersHost, Token: token}) })
}
