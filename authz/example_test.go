package authz_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
)

// A whole bridge: Envoy's Check on one port, and the slow path on another.
func Example() {
	provider := startProvider()
	defer provider.Close()

	key := make([]byte, 32)
	rand.Read(key)
	keys := [][]byte{key} // replicas need the same ones, and Redis in the cache's options

	tokens := must(cache.New(cache.Options{Keys: keys}))
	defer tokens.Close(context.Background())
	client := must(exchange.New("corp", exchange.Options{TokenEndpoint: provider.URL}))
	routes := must(authz.Compile([]authz.Route{{
		Name:     "orders",
		Hosts:    []string{"api.example.com"},
		Exchange: must(client.Target(exchange.Params{Audience: []string{"orders"}})),
	}}))
	authorizer := must(authz.New(authz.Options{Cache: tokens}, authz.Config{
		Routes: routes, Keys: keys,
		Check: authz.CheckConfig{Budget: 10 * time.Second}, // the timeout of Envoy's filter
	}))

	// Envoy routes /_bridge/ here, without its filter.
	public := httptest.NewServer(authorizer.PublicHandler())
	defer public.Close()

	server, listener := grpc.NewServer(), must(net.Listen("tcp", "127.0.0.1:0"))
	authorizer.RegisterGRPC(server)
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	defer server.Stop()

	// What Envoy does for each request.
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	verdict := must(authv3.NewAuthorizationClient(conn).Check(context.Background(), &authv3.CheckRequest{
		Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{Http: &authv3.AttributeContext_HttpRequest{
			Method: "GET", Host: "api.example.com", Path: "/orders", Headers: map[string]string{"authorization": "Bearer callers-token"},
		}}},
	}))
	for _, set := range verdict.GetOkResponse().GetHeaders() {
		fmt.Printf("%s: %s\n", set.GetHeader().GetKey(), set.GetHeader().GetValue())
	}
	// Output: authorization: Bearer token-for-orders
}

// An adapter of one's own: middleware that swaps the token before a handler sees the request.
func ExampleAuthorizer_Answer() {
	authorizer, stop := startAuthorizer()
	defer stop()

	protect := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := authorizer.Answer(r.Context(), authz.NewRequest(r), authz.Hold(10*time.Second))
			if !answer.Allowed {
				answer.Respond(w)
				return
			}
			r = r.Clone(r.Context())
			for _, name := range answer.Remove {
				r.Header.Del(name)
			}
			for _, h := range answer.Set {
				r.Header.Set(h.Name, h.Value)
			}
			maps.Copy(w.Header(), answer.Header)
			next.ServeHTTP(w, r)
		})
	}
	app := protect(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println("the handler got", r.Header.Get("Authorization"))
	}))

	for _, authorization := range []string{"Bearer callers-token", ""} {
		r, w := httptest.NewRequest(http.MethodGet, "/orders", nil), httptest.NewRecorder()
		r.Header.Set("Authorization", authorization)
		app.ServeHTTP(w, r)
		fmt.Printf("the client got %d %q\n", w.Code, w.Header().Get(authz.CodeHeader))
	}
	// Output:
	// the handler got Bearer token-for-orders
	// the client got 200 ""
	// the client got 401 "token_missing"
}

func ExampleConfigError() {
	_, err := authz.Compile([]authz.Route{{Name: "docs", Hosts: []string{"example.com"}, PathPrefix: "docs", Public: true}})
	if bad, ok := errors.AsType[*authz.ConfigError](err); ok {
		fmt.Println(bad.Path, "-", bad.Message)
	}
	// Output: routes[0].pathPrefix - must start with /
}

// startProvider stands in for an identity provider.
func startProvider() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"access_token": "token-for-`+r.PostFormValue("audience")+`", "expires_in": 900}`)
	}))
}

// startAuthorizer returns one that exchanges every request's token, as in the package's example.
func startAuthorizer() (_ *authz.Authorizer, stop func()) {
	provider, keys := startProvider(), [][]byte{[]byte(rand.Text() + rand.Text())[:32]}
	tokens := must(cache.New(cache.Options{Keys: keys}))
	target := must(must(exchange.New("corp", exchange.Options{TokenEndpoint: provider.URL})).Target(exchange.Params{Audience: []string{"orders"}}))
	routes := must(authz.Compile([]authz.Route{{Name: "orders", Hosts: []string{"*"}, Exchange: target}}))
	return must(authz.New(authz.Options{Cache: tokens}, authz.Config{Routes: routes, Keys: keys})), func() {
		tokens.Close(context.Background())
		provider.Close()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
