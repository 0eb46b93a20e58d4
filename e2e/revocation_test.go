package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// postLogout sends it to the gateway, or to origin, under a host that no route has.
func postLogout(r *rig.Rig, origin, token string) rig.Result {
	return r.Do(rig.Call{
		Method: http.MethodPost, Host: "internal.test", Target: origin + "/_bridge/backchannel-logout",
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, Body: []byte(url.Values{"logout_token": {token}}.Encode()),
	})
}

func logOut(t *testing.T, r *rig.Rig, token string) {
	t.Helper()
	if result := postLogout(r, "", token); result.Status != http.StatusOK || result.Header.Get("Cache-Control") != "no-store" {
		t.Fatalf("the logout got %s with %v", result, result.Header)
	}
}

// onEachReplica waits until all answer call with code, where "" is an allow.
func onEachReplica(t *testing.T, r *rig.Rig, call rig.Call, code string) {
	t.Helper()
	path := call.Target
	for _, b := range r.Bridges() {
		harness.Eventually(t, 10*time.Second, func() error {
			call.Target = "http://" + b.Hold + "/check" + path
			if result := r.Do(call); result.Code != code || code == "" && result.Status != http.StatusOK {
				return fmt.Errorf("want %q, got %s", code, result)
			}
			return nil
		})
	}
}

func (v visitor) request(target string) rig.Call {
	return rig.Call{Host: "127.0.0.1", Target: target, Header: v.cookies()}
}

func TestALogoutEndsOneProviderSessionOnEveryReplicaAndANewLoginWorks(t *testing.T) {
	var logins atomic.Int64
	r := harness.Cluster(t, rig.Options{Config: wikiConfig, Provider: idp.Options{EditIDToken: func(c jwt.MapClaims) { c["sid"] = fmt.Sprint(logins.Add(1)) }}})
	laptop, phone := loggedIn(t, r), loggedIn(t, r)
	onEachReplica(t, r, laptop.request("/both"), "")

	logOut(t, r, r.Provider.LogoutToken(jwt.MapClaims{"sid": "1"}))
	harness.Must(t, r.Roll())
	onEachReplica(t, r, laptop.request("/both"), "login_required")
	onEachReplica(t, r, phone.request("/both"), "")

	everywhere := r.Provider.LogoutToken(nil)
	logOut(t, r, everywhere)
	laptop.arrives(rig.Call{Target: "/both"}, laptop.navigate)
	for _, b := range r.Bridges() {
		postLogout(r, "http://"+b.Public, everywhere) // a replay
	}
	onEachReplica(t, r, phone.request("/"), "login_required")
	onEachReplica(t, r, laptop.request("/both"), "")

	client := redis.NewClient(&redis.Options{Addr: r.Redis.Address})
	defer client.Close()
	stream, err := client.XRange(t.Context(), "authzbridge:v1:revocations", "-", "+").Result()
	if err != nil || len(stream) != 2 || strings.Contains(fmt.Sprint(stream), idp.User) {
		t.Errorf("want two messages with no subject, got %v (%v)", stream, err)
	}
}

func TestALogoutTokenThatIsWrongInAnyWayChangesNothing(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig})
	v, good := loggedIn(t, r), r.Provider.LogoutToken(nil)
	other := strings.Split(r.Provider.LogoutToken(nil), ".")
	tokens := map[string]string{
		"forged": good[:strings.LastIndex(good, ".")+1] + other[2], "unsigned": "eyJhbGciOiJub25lIn0." + other[1] + ".",
		"garbage": "x", "too large": r.Provider.LogoutToken(jwt.MapClaims{"padding": strings.Repeat("x", 16<<10)}),
	}
	for _, change := range []jwt.MapClaims{
		{"iss": "https://other.test"}, {"aud": "other"}, {"sub": nil}, {"jti": nil}, {"nonce": "n"},
		{"events": nil}, {"events": jwt.MapClaims{"other": struct{}{}}}, {"exp": time.Now().Add(-time.Hour).Unix()},
		{"iat": nil}, {"iat": time.Now().Add(-time.Hour).Unix()}, {"iat": time.Now().Add(time.Hour).Unix()},
	} {
		tokens[fmt.Sprint(change)] = r.Provider.LogoutToken(change)
	}
	for name, token := range tokens {
		if result := postLogout(r, "", token); result.Status != http.StatusBadRequest || result.Code != "logout_token_invalid" {
			t.Errorf("%s: got %s", name, result)
		}
	}
	v.arrives(rig.Call{}, v.fetch)

	logOut(t, r, good) // with no Redis
	onEachReplica(t, r, v.request("/"), "login_required")
}

func TestALogoutEndsARequestWhoseExchangeOrRefreshIsUnderWay(t *testing.T) {
	for name, grant := range map[string]string{"exchange": "urn:ietf:params:oauth:grant-type:token-exchange", "refresh": "refresh_token"} {
		t.Run(name, func(t *testing.T) {
			r := harness.Start(t, rig.Options{Config: wikiConfig, Redis: true, Provider: idp.Options{Lifetime: 3 * time.Second}})
			v := loggedIn(t, r)
			if name == "refresh" {
				time.Sleep(3 * time.Second)
			}
			var sent atomic.Bool
			r.Provider.Set(func(o *idp.Options) {
				o.Intercept = func(_ http.ResponseWriter, req *http.Request) bool {
					if req.PostForm.Get("grant_type") == grant && !sent.Swap(true) {
						postLogout(r, "", r.Provider.LogoutToken(nil))
					}
					return false
				}
			})
			call := v.request("http://" + r.Bridges()[0].Hold + "/check/both")
			if result := r.Do(call); result.Code != "login_required" || !sent.Load() {
				t.Errorf("got %s, and the logout was sent: %t", result, sent.Load())
			}
		})
	}
}

func purgeSubject(t *testing.T, config string, args ...string) {
	t.Helper()
	if output, err := runBridge("", append([]string{"purge", "--config", config, "--subject"}, args...)...); err != nil {
		t.Fatal(output, err)
	}
}

func TestPurgingASubjectEndsItsSessionsAndItsBearerTraffic(t *testing.T) {
	r := harness.Cluster(t, rig.Options{Config: wikiConfig + "  - {name: jwt, hosts: 127.0.0.1, pathPrefix: /jwt, validate: {audience: app}}\n"})
	config, v := r.Bridges()[0].ConfigPath, loggedIn(t, r)
	bearer := func(target, token string) rig.Call { return rig.Call{Host: "127.0.0.1", Target: target, Token: token} }
	validated := func() rig.Call {
		return bearer("/jwt", r.Provider.JWT(jwt.MapClaims{"sub": idp.User, "aud": "app", "iat": time.Now().Unix()}))
	}
	calls := map[string]rig.Call{
		"compact": bearer("/both", r.Provider.CompactToken(idp.User)), "validated": validated(),
		"in its grace": bearer("/both", r.Provider.APITokenWith(idp.User, jwt.MapClaims{"issued_at": time.Now().Unix()})),
	}
	bystander := bearer("/both", r.Provider.APIToken("bob"))
	onEachReplica(t, r, bystander, "")
	for _, call := range calls {
		onEachReplica(t, r, call, "")
	}
	r.Provider.Revoke(idp.User) // the provider tells nobody

	purgeSubject(t, config, idp.User, "--issuer", "https://other.test")
	onEachReplica(t, r, v.request("/"), "")
	purgeSubject(t, config, idp.User)
	onEachReplica(t, r, v.request("/"), "login_required")
	for name, call := range calls {
		t.Run(name, func(t *testing.T) { onEachReplica(t, r, call, "token_rejected") })
	}
	onEachReplica(t, r, validated(), "")
	if onEachReplica(t, r, bystander, ""); r.Provider.ExchangesOf("bob") != 1 {
		t.Error("another's token was exchanged again")
	}
}

func TestAReplicaThatWasCutOffHonoursWhatItMissed(t *testing.T) {
	r := harness.Start(t, rig.Options{Config: wikiConfig, Redis: true})
	link, err := r.StartDelayProxy(r.Redis.Address)
	harness.Must(t, err)
	r.Config += "redis: {url: 'redis://" + link.Address + "'}\n"
	distant, err := r.StartBridge()
	harness.Must(t, err)
	harness.Must(t, distant.WaitReady())
	call := loggedIn(t, r).request("http://" + distant.Hold + "/check/")
	if result := r.Do(call); result.Status != http.StatusOK {
		t.Fatalf("got %s", result)
	}

	link.Cut()
	logOut(t, r, r.Provider.LogoutToken(nil))
	time.Sleep(time.Second) // for as long as a replica trusts its copy of a session
	link.Mend()
	harness.Eventually(t, 10*time.Second, func() error {
		switch result := r.Do(call); {
		case result.Status == http.StatusOK:
			t.Fatal("the session was let through")
		case result.Code != "login_required":
			return fmt.Errorf("got %s", result)
		}
		return nil
	})
}
