package e2e

import (
	"fmt"
	"html"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const wikiConfig = `
publicScheme: http
providers:
  idp: {preset: kanidm, issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}
routes:
  - {name: wiki, hosts: [127.0.0.1, localhost], login: {scopes: [read]}}
  - {name: assets, hosts: 127.0.0.1, pathPrefix: /assets, public: true}
  - {name: both, hosts: 127.0.0.1, pathPrefix: /both, login: {scopes: [read]}, exchange: {scopes: [write]}}
  - {name: admin, hosts: 127.0.0.1, pathPrefix: /admin, login: {scopes: [read]}, validate: {requiredClaims: {groups: admins}}}
`

// visitor is a browser, as far as cookies and fetch metadata go.
type visitor struct {
	t   *testing.T
	r   *rig.Rig
	jar http.CookieJar
}

func newVisitor(t *testing.T, r *rig.Rig) visitor {
	jar, err := cookiejar.New(nil)
	harness.Must(t, err)
	return visitor{t, r, jar}
}

func loggedIn(t *testing.T, r *rig.Rig) visitor {
	t.Helper()
	v := newVisitor(t, r)
	if v.arrives(rig.Call{}, v.navigate); t.Failed() {
		t.FailNow()
	}
	return v
}

func (v visitor) send(call rig.Call, mode string) rig.Result {
	call.Jar, call.Header = v.jar, http.Header{"Sec-Fetch-Mode": {mode}, "Sec-Fetch-Site": {"same-origin"}}
	return v.r.Do(call)
}

func (v visitor) navigate(call rig.Call) rig.Result { return v.send(call, "navigate") }
func (v visitor) fetch(call rig.Call) rig.Result    { return v.send(call, "cors") }

func (v visitor) arrives(call rig.Call, send func(rig.Call) rig.Result) rig.Result {
	v.t.Helper()
	result := send(call)
	harness.Intact(v.t, result, call, idp.User)
	return result
}

// begin starts a login, and returns the callback that the provider sends the browser to.
func (v visitor) begin(target string) string {
	for range 2 {
		target = v.navigate(rig.Call{Target: target, NoFollow: true}).Header.Get("Location")
	}
	if !strings.Contains(target, "/_bridge/callback?") {
		v.t.Fatalf("want a callback, got %q", target)
	}
	return target
}

// cookies returns the visitor's Cookie header.
func (v visitor) cookies() http.Header {
	origin, err := url.Parse(v.r.URL())
	harness.Must(v.t, err)
	req := http.Request{Header: http.Header{}}
	for _, c := range v.jar.Cookies(origin) {
		req.AddCookie(c)
	}
	return req.Header
}

// followLink follows a link on one of the bridge's pages.
func (v visitor) followLink(page rig.Result, label string) rig.Result {
	v.t.Helper()
	link := regexp.MustCompile(`href="([^"]+)"[^>]*>` + label).FindSubmatch(page.Body)
	if link == nil {
		v.t.Fatalf("no link %q in %d %s", label, page.Status, page.Body)
	}
	return v.navigate(rig.Call{Target: html.UnescapeString(string(link[1]))})
}

func seesPage(t *testing.T, result rig.Result, status int, code string) {
	t.Helper()
	if result.Status != status || result.Code != code || !strings.Contains(string(result.Body), "<dd>"+code) {
		t.Errorf("want a page for %d %s, got %s", status, code, result)
	}
}

func TestALoginEndsOnTheExactURLWithItsCookieHiddenFromTheApplication(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig, Provider: idp.Options{Padding: 12 << 10}})

	for _, target := range []string{"/a%2Fb;c?x=1&y=%20+&z", "//evil.test/", "/?" + strings.Repeat("q=&", 5000)} {
		v := newVisitor(t, r)
		echo := v.arrives(rig.Call{Target: target}, v.navigate).Echo
		if echo == nil || len(echo.Header.Get("Authorization")) < 12<<10 || echo.Header.Get("Cookie") != "" || echo.Header.Get("Referer") != "" {
			t.Fatalf("%.40s: want a 12 KB token, and no cookie or callback", target)
		}

		session := v.cookies().Get("Cookie")
		if strings.Contains(session, ";") {
			t.Errorf("the attempt's cookies were left behind: %.200s", session)
		}
		for _, path := range []string{"/", "/assets/a.css"} {
			result := r.Do(rig.Call{Target: path, Header: http.Header{"Cookie": {"a=1,2; " + session + "; b=3"}}})
			if result.Echo == nil || result.Echo.Header.Get("Cookie") != "a=1,2; b=3" {
				t.Errorf("%s: want only the application's own cookies, got %s", path, result)
			}
		}
	}
	harness.NoDrops(t, r)
}

func TestByDefaultTheCookieIsSecureWhateverTheRequestSays(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: strings.Replace(wikiConfig, "publicScheme: http", "", 1)})

	start := r.Do(rig.Call{NoFollow: true, Header: http.Header{"Accept": {"text/html"}, "X-Forwarded-Proto": {"http"}}})
	callback := r.Do(rig.Call{Target: start.Header.Get("Location"), NoFollow: true}).Header.Get("Location")
	attempt, _, _ := strings.Cut(start.Header.Get("Set-Cookie"), ";")
	path, secure := strings.CutPrefix(callback, "https://"+r.Envoy.Address)
	if !secure {
		t.Fatalf("want an https callback, got %q", callback)
	}

	line := r.Do(rig.Call{Target: path, NoFollow: true, Header: http.Header{"Cookie": {attempt}}}).Header.Get("Set-Cookie")
	c, err := http.ParseSetCookie(line)
	if err != nil || len(line) >= 200 || !strings.HasPrefix(c.Name, "__Host-authzbridge-session") ||
		!c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Domain != "" || c.Path != "/" {
		t.Errorf("got %q (%v)", line, err)
	}
}

func TestOnlyANavigationIsSentToLogIn(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig})
	v := newVisitor(t, r)

	harness.Denied(t, v.fetch(rig.Call{}), http.StatusUnauthorized, "login_required")
	harness.Denied(t, r.Do(rig.Call{}), http.StatusUnauthorized, "login_required")
	harness.Denied(t, r.Do(rig.Call{Token: r.Provider.APIToken("api")}), http.StatusUnauthorized, "login_required")
	seesPage(t, v.navigate(rig.Call{Method: http.MethodPost, Body: []byte("a=1")}), http.StatusUnauthorized, "login_required")
	if logins := r.Provider.Stats().Logins; logins != 0 {
		t.Errorf("%d were sent to log in", logins)
	}
}

func TestARouteWithLoginAndExchangeTakesASessionOrABearerToken(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	v := loggedIn(t, r)

	for _, result := range []rig.Result{v.arrives(rig.Call{Target: "/both"}, v.fetch), harness.Deliver(t, r, "api", rig.Call{Target: "/both"})} {
		if result.Echo != nil && result.Echo.Claim("scope") != "write" {
			t.Errorf("want an exchanged token, got the scope %q", result.Echo.Claim("scope"))
		}
	}
	seesPage(t, v.navigate(rig.Call{Target: "/admin"}), http.StatusForbidden, "claim_missing")
}

func TestSeveralTabsAllFinishAndAbandonedOnesDoNotPileUp(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	v := newVisitor(t, r)

	v.begin("/?" + strings.Repeat("x", 4000))
	callbacks := make([]string, 100)
	for i := range callbacks {
		callbacks[i] = v.begin(fmt.Sprint("/tab/", i))
	}
	if size := len(v.cookies().Get("Cookie")); size > 4<<10 {
		t.Errorf("the attempts have grown to %d bytes", size)
	}
	for _, i := range []int{99, 92, 95} {
		harness.Intact(t, v.navigate(rig.Call{Target: callbacks[i]}), rig.Call{Target: fmt.Sprint("/tab/", i)}, idp.User)
		if cookies := v.cookies().Get("Cookie"); strings.Contains(cookies, ";") {
			t.Errorf("after a login, the browser still sends %s", cookies)
		}
	}
	harness.Intact(t, v.followLink(v.navigate(rig.Call{Target: callbacks[0]}), "Start again"), rig.Call{}, idp.User)
}

func TestAnIDTokenThatIsWrongInAnyWayIsRefused(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	for name, edit := range map[string]func(jwt.MapClaims){
		"nonce":     func(c jwt.MapClaims) { c["nonce"] = "another" },
		"no nonce":  func(c jwt.MapClaims) { delete(c, "nonce") },
		"issuer":    func(c jwt.MapClaims) { c["iss"] = "https://elsewhere.test" },
		"audience":  func(c jwt.MapClaims) { c["aud"] = "another" },
		"party":     func(c jwt.MapClaims) { c["aud"], c["azp"] = []string{"app", "another"}, "another" },
		"expiry":    func(c jwt.MapClaims) { c["exp"] = time.Now().Unix() - 120 },
		"signature": nil,
	} {
		t.Run(name, func(t *testing.T) {
			r.Provider.Set(func(o *idp.Options) { o.EditIDToken, o.ForgeIDToken = edit, edit == nil })
			v := newVisitor(t, r)
			seesPage(t, v.navigate(rig.Call{}), http.StatusBadRequest, "login_failed")
			harness.Denied(t, v.fetch(rig.Call{}), http.StatusUnauthorized, "login_required")
		})
	}
}

func TestNobodyCanFinishOrRepeatAnothersLogin(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	owner, other := newVisitor(t, r), newVisitor(t, r)
	callback := owner.begin("/")
	other.begin("/")
	attempt := owner.cookies()

	seesPage(t, owner.navigate(rig.Call{Target: callback + "X"}), http.StatusBadRequest, "login_state_invalid")
	seesPage(t, other.navigate(rig.Call{Target: callback}), http.StatusBadRequest, "login_state_invalid")
	harness.Denied(t, r.Do(rig.Call{Target: callback, Header: attempt, Host: "localhost"}), http.StatusBadRequest, "login_state_invalid")
	harness.Denied(t, r.Do(rig.Call{Target: callback + "&iss=https://elsewhere.test", Header: attempt}), http.StatusBadRequest, "login_failed")

	harness.Intact(t, owner.navigate(rig.Call{Target: callback}), rig.Call{}, idp.User)

	seesPage(t, owner.navigate(rig.Call{Target: callback}), http.StatusBadRequest, "login_state_invalid")
	harness.Denied(t, r.Do(rig.Call{Target: callback, Header: attempt}), http.StatusBadRequest, "login_state_invalid")
	harness.Denied(t, r.Do(rig.Call{Host: "localhost", Header: owner.cookies()}), http.StatusUnauthorized, "login_required")
	if n := r.Provider.Stats().Redemptions; n != 1 {
		t.Errorf("want the code redeemed once, got %d", n)
	}
}

func TestReplicasThatCannotShareASessionEndInAPageAndNotALoop(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig, Replicas: 2})
	checks, callbacks := *r.Bridges()[0], r.Bridges()[1]
	checks.Public = callbacks.Public
	harness.Must(t, r.Route(&checks))

	seesPage(t, newVisitor(t, r).navigate(rig.Call{}), http.StatusServiceUnavailable, "login_loop")
}

func TestLogoutEndsTheSessionEverywhereButNotAtAnotherSitesWord(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig})
	v := loggedIn(t, r)
	stolen := v.cookies()
	withCookie := func(method, name, value string) rig.Result {
		header := stolen.Clone()
		header.Set(name, value)
		return r.Do(rig.Call{Method: method, Target: "/_bridge/logout", Header: header})
	}

	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://evil.test", "Referer": "https://evil.test/?" + r.URL() + "/"} {
		harness.Denied(t, withCookie(http.MethodPost, name, value), http.StatusForbidden, "logout_cross_site")
		if result := withCookie(http.MethodGet, name, value); result.Code != "logout_confirm" {
			t.Errorf("%s: want a page that asks, got %s", name, result)
		}
	}
	for range 3 {
		v.arrives(rig.Call{}, v.fetch)
	}

	if result := v.navigate(rig.Call{Target: "/_bridge/logout"}); result.Code != "logout_done" || len(v.cookies()) != 0 {
		t.Fatalf("want the cookie cleared, got %s", result)
	}
	time.Sleep(2 * time.Second)
	for range 3 {
		harness.Denied(t, r.Do(rig.Call{Header: stolen}), http.StatusUnauthorized, "login_required")
	}
	if n := r.Provider.Stats().Revocations; n != 1 {
		t.Errorf("want the refresh token revoked, got %d revocations", n)
	}
}

func TestADumpOfRedisHoldsNothingOfASession(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig + "log: {level: debug}"})
	v := loggedIn(t, r)
	_, cookie, _ := strings.Cut(v.cookies().Get("Cookie"), "=")
	accessToken := v.fetch(rig.Call{}).Echo.Header.Get("Authorization")

	leaksNone(t, r, append(r.Provider.RefreshTokens(), cookie, accessToken, idp.ClientSecret)...)
	if dump, _ := r.Redis.Dump(); strings.Contains(fmt.Sprint(dump), idp.User) || strings.Contains(fmt.Sprint(dump), "eyJhbGci") {
		t.Error("Redis holds a readable part of the session")
	}
}
