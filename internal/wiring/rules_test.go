package wiring

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/authz"
)

// choose returns the action that Gateway API takes for a request, which is written as a match.
func choose(t *testing.T, rules []rule, request match) (chosen action) {
	best, ties := -1, 0
	for _, r := range rules {
		for _, m := range r.Matches {
			if !strings.HasPrefix(request.Prefix+"/", strings.TrimSuffix(m.Prefix, "/")+"/") ||
				m.Method != "" && m.Method != request.Method || m.WebSocket && !request.WebSocket || m.GRPC && !request.GRPC {
				continue
			}
			rank := 4*len(m.Prefix) + 2*min(len(m.Method), 1)
			if m.WebSocket || m.GRPC {
				rank++
			}
			if rank == best {
				ties++
			} else if rank > best {
				best, ties, chosen = rank, 0, r.action
			}
		}
	}
	if best < 0 || ties > 0 {
		t.Fatalf("%+v has no one rule in %+v", request, rules)
	}
	return chosen
}

// randomRoutes gives each route that has CORS its own name as the origin.
func randomRoutes(random *rand.Rand) (routes []authz.Route) {
	for _, prefix := range []string{"/", "/a", "/ab", "/a/b", "/a/b/c"} {
		for _, methods := range [][]string{nil, {"GET"}, {"POST", "DELETE"}} {
			r := authz.Route{Name: fmt.Sprint("r", len(routes)), Hosts: []string{"a.test"}, PathPrefix: prefix, Methods: methods, Public: true}
			if random.IntN(2) == 0 {
				r.CORS = &authz.CORS{AllowOrigins: []string{"https://" + r.Name}}
			}
			if random.IntN(3) == 0 {
				routes = append(routes, r)
			}
		}
	}
	return routes
}

func TestEveryRequestMeetsTheCheckOfItsModeAndTheCORSOfItsRoute(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 0))
	for range 300 {
		table, err := authz.Compile(randomRoutes(random))
		if err != nil {
			t.Fatal(err)
		}
		routes, mode := table.Routes(), []string{grpcMode, holdMode, mixedMode}[random.IntN(3)]
		rules, err := (&plan{Options: Options{Mode: mode}, GRPCBackend: address{Port: 81}}).rulesFor(routes)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{"/", "/x", "/a", "/ab", "/a/x", "/a/b", "/a/b/c/d"} {
			for _, request := range []match{
				{path, "GET", false, false}, {path, "HEAD", false, false}, {path, "POST", false, false}, {path, "DELETE", false, false},
				{path, "PROPFIND", false, false}, {path, "GET", true, false}, {path, "POST", false, true},
			} {
				reads := (request.Method == http.MethodGet || request.Method == http.MethodHead) && !request.WebSocket
				want := action{Held: mode == holdMode || mode == mixedMode && !reads, ToGRPC: request.GRPC, Upgrade: request.WebSocket && mode != grpcMode}
				name := table.RouteOf(request.Method, "a.test", path)
				if i := slices.IndexFunc(routes, func(r authz.Route) bool { return r.Name == name }); i >= 0 && want.Held && !want.Upgrade {
					want.CORS, _ = newCORSFilter(routes[i].CORS) // these are valid
				}
				if got := choose(t, rules, request); got != want {
					t.Fatalf("in mode %s, %+v of route %q gets %+v, want %+v", mode, request, name, got, want)
				}
			}
		}
	}
}
