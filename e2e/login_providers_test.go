package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func TestAnIDTokenMayHaveAnyPublicKeyAlgorithmAndAnotherIsNamed(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	harness.Must(t, err)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}})
	}))
	defer keys.Close()
	r := harness.Start(t, rig.Options{Config: wikiConfig, Provider: idp.Options{Discovery: map[string]any{"jwks_uri": keys.URL}}})
	signWith := func(method jwt.SigningMethod, key any) {
		r.Provider.Set(func(o *idp.Options) {
			o.SignIDToken = func(payload jwt.MapClaims) string {
				payload["iss"], payload["exp"] = r.Provider.Issuer(), time.Now().Add(time.Hour).Unix()
				token, _ := jwt.NewWithClaims(method, payload).SignedString(key) // an empty one fails the login
				return token
			}
		})
	}

	signWith(jwt.SigningMethodES384, key)
	loggedIn(t, r)
	signWith(jwt.SigningMethodHS256, []byte(idp.ClientSecret))
	seesPage(t, newVisitor(t, r).navigate(rig.Call{}), http.StatusBadRequest, "login_failed")
	doctorAwait(t, r.Bridges()[0].Process, "ID token: the token is signed with HS256")
}

func TestACallbackMustNameAnIssuerThatPromisesTo(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig, Provider: idp.Options{Discovery: map[string]any{"authorization_response_iss_parameter_supported": true}}})
	seesPage(t, newVisitor(t, r).navigate(rig.Call{}), http.StatusBadRequest, "login_failed")
	r.Provider.Set(func(o *idp.Options) {
		o.EditCallback = func(_, answer url.Values) { answer.Set("iss", r.Provider.Issuer()) }
	})
	loggedIn(t, r)
}

func TestALoginThatTheProviderLetExpireStartsAgainOnce(t *testing.T) {
	var expiries atomic.Int64
	r := harness.Start(t, rig.Options{Config: wikiConfig, Provider: idp.Options{EditCallback: func(_, answer url.Values) {
		if expiries.Add(-1) >= 0 {
			answer.Del("code")
			answer.Set("error", "temporarily_unavailable")
			answer.Set("error_description", "authentication_expired")
		}
	}}})
	page := rig.Call{Target: "/page?x=1"}

	expiries.Store(1)
	v := newVisitor(t, r)
	v.arrives(page, v.navigate)

	expiries.Store(2)
	v = newVisitor(t, r)
	stopped := v.navigate(page)
	seesPage(t, stopped, http.StatusBadRequest, "login_state_invalid")
	harness.Intact(t, v.followLink(stopped, "Start again"), page, idp.User)
}

func TestAClaimsChallengeSendsAPersonBackToTheProviderOnce(t *testing.T) {
	const challenge = `{"access_token":{"acrs":{"essential":true,"value":"c1"}}}`
	var challenged atomic.Int64
	r := harness.Start(t, rig.Options{Config: wikiConfig, Provider: idp.Options{
		EditCallback: func(asked, _ url.Values) {
			if asked.Get("claims") == challenge {
				challenged.Add(1)
			}
		},
		Intercept: func(w http.ResponseWriter, req *http.Request) bool {
			if req.PostForm.Has("subject_token") {
				w.WriteHeader(http.StatusBadRequest)
				_ = json.NewEncoder(w).Encode(map[string]string{"error": "interaction_required", "claims": challenge})
			}
			return req.PostForm.Has("subject_token")
		},
	}})

	page := loggedIn(t, r).navigate(rig.Call{Target: "/both"})
	if seesPage(t, page, http.StatusUnauthorized, "token_rejected"); challenged.Load() != 1 || !strings.Contains(string(page.Body), "You are logged in, but") {
		t.Errorf("want one login with the challenge and then a true page, got %d and %s", challenged.Load(), page.Body)
	}

	// A fetch cannot go to the provider, so its application asks for a login.
	v := loggedIn(t, r)
	harness.Denied(t, v.fetch(rig.Call{Target: "/both"}), http.StatusUnauthorized, "token_rejected")
	if result := v.navigate(rig.Call{Target: "/_bridge/login?next=/assets"}); result.Echo == nil || challenged.Load() != 2 {
		t.Errorf("want a login with the challenge, got %s", result)
	}
	if got := r.Do(rig.Call{Target: "/both", Token: r.Provider.APIToken("api")}).Header.Get("WWW-Authenticate"); !strings.Contains(got, `authorization_uri="http://`) {
		t.Errorf("a program is told %q", got)
	}
}
