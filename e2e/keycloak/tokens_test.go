package keycloak_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

// assistantCallback is never called: the tests read the redirect to it.
const assistantCallback = "http://127.0.0.1/callback"

type tokenReply struct {
	AccessToken string `json:"access_token"`
	IDToken     string `json:"id_token"`
	Problem     string `json:"error_description"`
}

func (k *keycloak) requestToken(issuer string, form url.Values) (reply tokenReply, err error) {
	resp, err := k.client.PostForm(issuer+"/protocol/openid-connect/token", form)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || reply.AccessToken == "" {
		return reply, fmt.Errorf("no token, but %d %s", resp.StatusCode, reply.Problem)
	}
	return reply, nil
}

func (r *realm) serviceToken(t *testing.T) string {
	t.Helper()
	reply, err := r.requestToken(r.issuer, url.Values{
		"grant_type": {"client_credentials"}, "client_id": {"billing"}, "client_secret": {r.clientNamed(t, "billing").Secret},
	})
	harness.Must(t, err)
	return reply.AccessToken
}

// personsTokens logs the person in to the client "assistant".
func (r *realm) personsTokens(t *testing.T) tokenReply {
	t.Helper()
	verifier := oauth2.GenerateVerifier()
	flow := oauth2.Config{
		ClientID: "assistant", RedirectURL: assistantCallback, Scopes: []string{"openid"},
		Endpoint: oauth2.Endpoint{AuthURL: r.issuer + "/protocol/openid-connect/auth"},
	}
	callback, err := r.submitLoginForm(flow.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)))
	harness.Must(t, err)
	reply, err := r.requestToken(r.issuer, url.Values{
		"grant_type": {"authorization_code"}, "client_id": {"assistant"}, "redirect_uri": {assistantCallback},
		"code": {callback.Query().Get("code")}, "code_verifier": {verifier},
	})
	harness.Must(t, err)
	return reply
}

// submitLoginForm logs the person in with no browser, and returns the callback that Keycloak redirects to.
func (k *keycloak) submitLoginForm(authorizeURL string) (*url.URL, error) {
	client := *k.client
	client.Jar, _ = cookiejar.New(nil) // it fails only for bad options
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	form, err := client.Get(authorizeURL)
	if err != nil {
		return nil, err
	}
	defer form.Body.Close()
	page, _ := io.ReadAll(form.Body) // a short one has no form
	action := regexp.MustCompile(`<form id="kc-form-login"[^>]* action="([^"]+)"`).FindStringSubmatch(string(page))
	if action == nil || !strings.HasPrefix(action[1], k.origin) {
		return nil, fmt.Errorf("no login form, but %d %s", form.StatusCode, form.Header.Get("Location"))
	}
	resp, err := client.PostForm(html.UnescapeString(action[1]), url.Values{"username": {username}, "password": {password}})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return resp.Location()
}
