package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// loginConfig is one provider, and routes on the rig's host.
func loginConfig(routes ...string) string {
	head, _, _ := strings.Cut(wikiConfig, "routes:")
	return head + "routes:\n  - {hosts: 127.0.0.1, " + strings.Join(routes, "}\n  - {hosts: 127.0.0.1, ") + "}\n"
}

// postedForm returns where a page's form goes, and with what.
func postedForm(page []byte) (action string, fields url.Values) {
	if m := regexp.MustCompile(`<form method="post" action="([^"]*)"`).FindSubmatch(page); m != nil {
		action = html.UnescapeString(string(m[1]))
	}
	fields = url.Values{}
	for _, m := range regexp.MustCompile(`name="(\w+)" value="([^"]*)"`).FindAllSubmatch(page, -1) {
		fields.Add(string(m[1]), html.UnescapeString(string(m[2])))
	}
	return action, fields
}

func TestALogoutPostsTheIDTokenToTheProviderAndPutsItInNoURL(t *testing.T) {
	const endSession = "https://id.test/logout?tenant=a&b"
	r := harness.Cluster(t, rig.Options{
		Config:   loginConfig("name: wiki, login: {idTokenHeader: X-Id-Token}", "name: bye, pathPrefix: /a, login: {postLogoutUrl: /bye}"),
		Provider: idp.Options{Discovery: map[string]any{"end_session_endpoint": endSession}},
	})
	logout := rig.Call{Target: "/_bridge/logout", NoFollow: true}
	v := loggedIn(t, r)
	cookie, idToken := v.cookies(), v.fetch(rig.Call{}).Echo.Header.Get("X-Id-Token")

	result := v.navigate(logout)
	action, fields := postedForm(result.Body)
	want := url.Values{"client_id": {"app"}, "id_token_hint": {idToken}, "post_logout_redirect_uri": {r.URL() + "/bye"}}
	if result.Status != http.StatusOK || action != endSession || fields.Encode() != want.Encode() || result.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("want a form for the provider, got %s", result)
	}

	// The provider's session may outlive the bridge's, and then there is no hint to give.
	cookie.Set("Sec-Fetch-Site", "none")
	want.Del("id_token_hint")
	again := r.Do(rig.Call{Target: logout.Target, NoFollow: true, Header: cookie})
	if at := again.Header.Get("Location"); again.Status != http.StatusSeeOther || at != "https://id.test/logout?b=&"+want.Encode()+"&tenant=a" {
		t.Errorf("want a redirect to the provider, got %d to %q", again.Status, at)
	}

	if result := loggedIn(t, r).fetch(logout); result.Code != "logout_done" || strings.Contains(string(result.Body), "eyJ") {
		t.Errorf("want a script to get no token, got %s", result)
	}
	leaksNone(t, r, idToken)
}

func TestALogoutEndsOnItsURLWhenTheProviderHasNoLogout(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: loginConfig(`name: wiki, login: {postLogoutUrl: "https://www.test/bye"}`)})

	result := loggedIn(t, r).navigate(rig.Call{Target: "/_bridge/logout", NoFollow: true})
	if result.Header.Get("Location") != "https://www.test/bye" || r.Provider.Stats().Revocations != 1 {
		t.Errorf("want a revocation and a redirect, got %s", result)
	}
}

func TestLoginParamsReachTheProviderAndKeepTheirSessionsApart(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: loginConfig(
		"name: wiki, login: {}",
		`name: admin, pathPrefix: /admin, login: {params: {acr_values: "gold & more", resource: ["urn:a", "urn:b"]}}`,
	)})
	v := loggedIn(t, r)

	to, err := url.Parse(v.navigate(rig.Call{Target: "/admin", NoFollow: true}).Header.Get("Location"))
	harness.Must(t, err)
	if q := to.Query(); q.Get("acr_values") != "gold & more" || len(q["resource"]) != 2 || q.Get("client_id") != idp.ClientID {
		t.Errorf("want a new login with the parameters, got %q", to)
	}
	v.arrives(rig.Call{Target: "/admin"}, v.navigate)
	v.arrives(rig.Call{}, v.fetch)
}
