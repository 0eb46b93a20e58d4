package compat

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// sample is what a release left in Redis and with its clients. Its keys and tokens open nothing real.
type sample struct {
	Config string
	// RedisUser is the ACL line that the release's manual gave.
	RedisUser string
	Redis     map[string][]byte

	// Exchanged is the Authorization that the application got for acceptedToken.
	Exchanged string
	// Ticket is where a POST with acceptedToken was redirected to.
	Ticket string
	// Unfinished is a login that has not reached its callback, and Finished the one that made Session.
	Unfinished, Finished attempt
	Session              struct{ Cookie, Authorization, RefreshToken string }
}

type attempt struct{ Cookie, Callback string }

// newSample returns a sample with nothing stored yet. Every miss is redirected, which yields a ticket.
func newSample(t *testing.T, tree string) *sample {
	return &sample{
		RedisUser: matches(`(?m)^(user authzbridge .*)`, read(t, filepath.Join(tree, "docs", "redis.md")))[0],
		Config: fmt.Sprintf(`keys: [%q]
redis: {url: {env: REDIS_URL}, timeout: 2s}
check: {budget: 10s, wait: 0s}
cache: {maxTTL: %[2]s}
providers:
  idp: {issuer: %[3]q, allowInsecureHttp: true, clientId: app, clientSecret: secret}
routes:
  - name: api
    hosts: [api.example.com]
    exchange: {audience: [orders], resource: ["https://orders.example.com"], scopes: [write, read], params: {tenant: a}}
  - name: wiki
    hosts: [wiki.example.com]
    login: {scopes: [email], maxLifetime: %[2]s}
    claimHeaders: {X-Email: email}
`, rig.NewKey(), sampleLife, issuer),
	}
}

// system is one replica behind Envoy, whose Redis starts with a sample's contents.
type system struct {
	*rig.Rig
	t        *testing.T
	provider *provider
	redis    *rig.Redis
}

func start(t *testing.T, binary string, from *sample) *system {
	s := &system{t: t, provider: &provider{}}
	proxy := httptest.NewUnstartedServer(s.provider)
	t.Cleanup(proxy.Close)
	store, err := rig.Empty()
	harness.Must(t, err)
	t.Cleanup(store.Close)
	s.redis, err = store.StartRedis("redis-server", strings.Fields("--"+from.RedisUser)...)
	harness.Must(t, err)
	client := redis.NewClient(&redis.Options{Addr: s.redis.Address})
	defer client.Close()
	for name, value := range from.Redis {
		harness.Must(t, client.Set(t.Context(), name, value, sampleLife).Err())
	}

	s.Rig, err = rig.Start(rig.Options{
		Binary: binary, Config: from.Config,
		Env: []string{
			"HTTP_PROXY=http://" + proxy.Listener.Addr().String(), "NO_PROXY=localhost",
			"REDIS_URL=redis://authzbridge:PASSWORD@" + s.redis.Address,
		},
		// Nothing here is about speed, so no Check races Envoy's timer.
		EditEnvoy: func(yaml string) string {
			return strings.Replace(yaml, "grpc_service:", "grpc_service:\n                timeout: 10s", 1)
		},
		Prepare: func(r *rig.Rig) error {
			s.provider.signer = r.Provider
			proxy.Start()
			return nil
		},
	})
	harness.Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the bridge's log:\n" + s.Logs())
		}
		s.Close()
	})
	return s
}

// api is a request from a program. It has a body, as a ticket records the length of that.
func (*system) api(token string) rig.Call {
	return rig.Call{Method: http.MethodPost, Host: "api.example.com", Target: "/orders?page=2", Token: token, Body: []byte("an order")}
}

// wiki is a browser's navigation.
func (*system) wiki(target, cookie string) rig.Call {
	return rig.Call{Host: "wiki.example.com", Target: target, Header: http.Header{
		"Cookie": {cookie}, "Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Site": {"same-origin"},
	}}
}

// arrives returns the headers that the application gets. It follows the slow path, but not a login.
func (s *system) arrives(call rig.Call) http.Header {
	s.t.Helper()
	result := s.follow(call)
	if result.Echo == nil {
		s.t.Fatalf("want the request to arrive, got %s", result)
	}
	return result.Echo.Header
}

// follow makes a call, and follows only redirects to the slow path and back.
func (s *system) follow(call rig.Call) (result rig.Result) {
	call.NoFollow = true
	for range 3 {
		if result = s.Do(call); result.Code != "exchange_pending" && result.Code != "exchange_done" {
			break
		}
		call.Target = result.Header.Get("Location")
	}
	return result
}

// answers makes one request, which the bridge must answer with code.
func (s *system) answers(call rig.Call, code string) http.Header {
	s.t.Helper()
	call.NoFollow = true
	result := s.Do(call)
	if result.Code != code {
		s.t.Fatalf("want %s, got %s", code, result)
	}
	return result.Header
}
