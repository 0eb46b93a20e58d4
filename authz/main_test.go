package authz

import (
	"bytes"
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testKeys() [][]byte { return [][]byte{bytes.Repeat([]byte{7}, 32)} }

func public(name, host, prefix string, methods ...string) Route {
	return Route{Name: name, Hosts: []string{host}, PathPrefix: prefix, Methods: methods, Public: true}
}

// protected returns a route on api.test that exchanges at tokenEndpoint.
func protected(t testing.TB, tokenEndpoint string) Route {
	client, err := exchange.New("idp", exchange.Options{TokenEndpoint: tokenEndpoint})
	must(t, err)
	target, err := client.Target(exchange.Params{})
	must(t, err)
	return Route{Name: "api", Hosts: []string{"api.test"}, Exchange: target}
}

func newAuthorizer(t testing.TB, config Config, routes ...Route) *Authorizer {
	t.Helper()
	return newAuthorizerWith(t, Options{}, config, routes...)
}

func newAuthorizerWith(t testing.TB, opts Options, config Config, routes ...Route) *Authorizer {
	t.Helper()
	c, err := cache.New(cache.Options{Keys: testKeys()})
	must(t, err)
	t.Cleanup(func() { must(t, c.Close(context.Background())) })
	config.Keys = testKeys()
	config.Routes, err = Compile(routes)
	must(t, err)
	opts.Cache = c
	a, err := New(opts, config)
	must(t, err)
	return a
}

// request takes its headers as names and values in turn.
func request(method, host, target string, fields ...string) *Request {
	r := &Request{Method: method, Host: host, Target: target, Header: map[string]string{}}
	for i := 0; i < len(fields); i += 2 {
		header.Add(r.Header, fields[i], fields[i+1])
	}
	return r
}
