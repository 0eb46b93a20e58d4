package exchange

import (
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

func TestAReplyIsReadLeniently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c errorRules
		for body, want := range map[string]time.Duration{
			`{"access_token":"t","token_type":"Bearer","expires_in":900,"issued_token_type":"AccessToken"}`: 900 * time.Second,
			`{"access_token":"t","token_type":"bearer","expires_in":"900"}`:                                 900 * time.Second,
			"\ufeff" + `{"access_token":"t","token_type":"N_A","expires_in":900.0,"scope":["a"]}`:           900 * time.Second,
			`{"access_token":"t","expires_in":1e300}`:                                                       365 * 24 * time.Hour,
			`{"access_token":"t","expires_in":"","error":null}`:                                             0,
			`{"access_token":"t","expires_in":0}`:                                                           0,
			// The token's own "exp" is a minute into the bubble's time.
			`{"access_token":"e30.eyJleHAiOjk0NjY4NDg2MH0.c2ln","expires_in":900}`: time.Minute,
		} {
			token, err := c.readReply(200, []byte(body), nil)
			if err != nil || token.Expires.IsZero() != (want == 0) || want != 0 && time.Until(token.Expires) != want {
				t.Errorf("%s: want %s, got %s (%v)", body, want, token.Expires, err)
			}
		}
	})
}

func TestAReplyThatCannotGoInAHeaderIsUnusable(t *testing.T) {
	for _, body := range []string{
		``, `<html>`, `[]`, `{}`, `{"access_token":7}`, `{"access_token":"a b"}`, `{"access_token":"a\r\nb"}`, `{"access_token":"é"}`,
		`{"access_token":"t","token_type":"DPoP"}`, `{"access_token":"t","expires_in":-1}`, `{"access_token":"` + jws + `"}`,
		`{"access_token":"` + strings.Repeat("a", MaxTokenBytes+1) + `"}`,
	} {
		if _, err := new(errorRules).readReply(200, []byte(body), nil); classOf(err) != Unusable {
			t.Errorf("%.60s: got %v", body, err)
		}
	}
}

func TestAClaimsChallengeIsKeptForTheCaller(t *testing.T) {
	_, err := new(errorRules).readReply(400, []byte(`{"error":"invalid_grant","claims":"{\"access_token\":{}}"}`), nil)
	if got := AsError(err).Challenge; got != `{"access_token":{}}` {
		t.Errorf("got %q", got)
	}
}

func TestATokenIsUsedForLessThanItsLifeAndReplacedLateInIt(t *testing.T) {
	now := time.Now()
	for _, c := range []struct{ life, limit, want time.Duration }{
		{time.Hour, 15 * time.Minute, 14*time.Minute + 30*time.Second},
		{100 * time.Second, time.Hour, 90 * time.Second},
		{2 * time.Second, time.Hour, 1800 * time.Millisecond},
		{0, time.Hour, 54 * time.Second},
		{time.Hour, -time.Hour, 0},
	} {
		var token Token
		if c.life != 0 {
			token.Expires = now.Add(c.life)
		}
		until, refresh := token.Schedule(now, now.Add(c.limit))
		if at := refresh.Sub(now); until.Sub(now) != c.want || at < c.want*69/100 || at > c.want*81/100 {
			t.Errorf("%+v: got %s, to be replaced at %s", c, until.Sub(now), at)
		}
	}
}

func FuzzReply(f *testing.F) {
	const subject = "subject_of_the_exchange"
	f.Add(200, `{"access_token":"e30.eyJleHAiOjFlOTl9.x","expires_in":"9e9"}`)
	f.Add(400, `{"error":"`+subject+`","error_description":"`+subject+`"}`)
	f.Add(200, `{"access_token":"a\n"}`)
	f.Fuzz(func(t *testing.T, status int, body string) {
		token, err := new(errorRules).readReply(status, []byte(body), url.Values{"subject_token": {subject}})
		if err != nil {
			if classOf(err) == "" || strings.Contains(err.Error(), subject) || strings.ContainsAny(err.Error(), "\r\n") {
				t.Errorf("unfit for a log: %q", err)
			}
			return
		}
		if status/100 != 2 || token.AccessToken == "" || strings.ContainsAny(token.AccessToken, " \t\r\n\x00") {
			t.Errorf("accepted %q with status %d", token.AccessToken, status)
		}
	})
}

func TestARefusalInAnotherShapeStillNamesItsCause(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   Fault
	}{
		{400, `{"errorCode":"invalid_client","errorSummary":"no such client"}`, fault.ClientRefused},
		{200, `{"access_token":"bound","token_type":"DPoP"}`, fault.ProofRequired},
	} {
		if _, err := (errorRules{}).readReply(c.status, []byte(c.body), nil); fault.Of(err) != c.want {
			t.Errorf("%s: got %v", c.body, err)
		}
	}
}
