package teams

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestWhatABrokenFileWouldHaveCoveredIsDenied(t *testing.T) {
	const bad = "exchange: {provider: corp, audience: ledger}"
	prefix := map[string]string{"a.shop.test/admin/x": closed, "a.shop.test/": open, "b.shop.test/": open}
	host := map[string]string{"a.shop.test/admin/x": closed, "a.shop.test/": closed, "a.shop.test/admin/docs": closed, "b.shop.test/": open}
	team := map[string]string{"a.shop.test/admin/x": closed, "a.shop.test/admin/docs": closed, "b.shop.test/": closed, "shop.test/": closed}
	for file, want := range map[string]map[string]string{
		routes(admin + bad):                                  prefix,
		routes(admin + "exchnage: {}"):                       prefix,
		routes(admin + exchanges + ", allow: 'claims.'"):     prefix,
		routes(admin + exchanges + ", methods: []"):          prefix,
		routes(admin + exchanges + ", methods: 'GET;POST'"):  prefix,
		routes(admin+exchanges, "name: x, hosts: shop.test"): prefix,
		routes(admin + bad + ", methods: POST"):              {"POST a.shop.test/admin": closed, "a.shop.test/admin": open},

		routes("name: admin, hosts: a.shop.test, " + bad):                                                {"a.shop.test/": closed, "a.shop.test/admin/docs": open},
		routes("name: admin, hosts: c.shop.test, pathPrefix: /admin, " + bad):                            {"c.shop.test/admin": closed, "b.shop.test/admin": open},
		routes("name: admin, hosts: a.shop.test, pathprefix: /admin, " + exchanges):                      host,
		routes("name: admin, hosts: a.shop.test, pathPrefix: admin, " + exchanges):                       host,
		routes("name: admin, hosts: a.shop.test, pathPrefix: '', " + exchanges):                          host,
		routes("name: admin, hosts: a.shop.test, exchange: {provider: corp, pathPrefix: /admin}"):        host,
		routes(admin + exchanges + ", claimHeaders: {" + strings.Join(many(257, "H%d: sub"), ",") + "}"): team,
		routes("name: admin, host: a.shop.test, pathPrefix: /admin, " + exchanges):                       team,
		routes("name: admin, hosts: 'https://a.shop.test', " + exchanges):                                team,
		strings.Replace(routes(admin+exchanges), "routes:", "route:", 1):                                 team,
		routes("name: x, hosts: shop.test, public: true") + routes(admin+exchanges):                      team,
		routes(admin+exchanges) + "---\n" + routes("name: x, hosts: shop.test"):                          team,
		"routes: [": team, "": team, "routes:": team, "routes: admin": team, "\xff\xfe\x00": team,
		routes(admin+exchanges) + "#" + strings.Repeat("x", 1<<20): team,
	} {
		t.Run(file[:min(len(file), 100)], func(t *testing.T) {
			w := start(t, "shop/broken.yaml", file, "pay/r.yaml", routes(ledger), "shop/good.yaml", routes(
				home, "name: all, hosts: '*.shop.test', public: true", "name: docs, hosts: a.shop.test, pathPrefix: /admin/docs, public: true"))
			w.wantProblem("shop/broken.yaml")
			w.want(want)
			w.want(map[string]string{"pay.shop.test/": protected, "other.test/": open})
		})
	}
}

func TestTheHeadersOfABrokenRouteAreStillRemovedOnItsHost(t *testing.T) {
	w := start(t, "shop/a.yaml", routes(home), "shop/b.yaml", routes(admin+"exchnage: {}, claimHeaders: {X-User: sub}"))
	if d := w.decide("a.shop.test/"); !slices.Contains(d.Remove, "x-user") {
		t.Errorf("only %v are removed", d.Remove)
	}
}

func TestABrokenFileKeepsItsLastGoodVersionUntilItIsMendedOrRemoved(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(home, admin+exchanges))
	for _, broken := range []string{"routes: [", "", routes(home+", nope: 1", admin+"exchnage: {}"), routes("name: home, hosts: a.shop.test, exchange: {}")} {
		w.change("shop/r.yaml", broken)
		w.wantProblem("shop/r.yaml:")
		w.want(map[string]string{"a.shop.test/": open, "a.shop.test/admin": protected})
	}

	// A protected route that is new in the broken version must not fall to the old version's public one.
	w.change("shop/r.yaml", routes(home, admin+exchanges,
		"name: new, hosts: a.shop.test, pathPrefix: /new, exchnage: {}", "name: deep, hosts: a.shop.test, pathPrefix: /admin/deep, "+exchanges))
	w.want(map[string]string{"a.shop.test/": open, "a.shop.test/new": closed, "a.shop.test/admin/deep": protected})

	w.change("shop/r.yaml", "routes: []")
	w.wantProblem("")
	w.want(map[string]string{"a.shop.test/": unknown})
}

func TestANewcomerThatClashesIsRefusedUntilThePlaceIsFree(t *testing.T) {
	w := start(t, "shop/b.yaml", routes(home, admin+exchanges))
	w.change("shop/a.yaml", routes("name: other, hosts: a.shop.test, pathPrefix: /other, public: true", "name: mine, hosts: a.shop.test, pathPrefix: /admin, public: true"))
	w.wantProblem(`shop/a.yaml:3: routes[1].hosts: route "shop/admin" has the same host`)
	w.want(map[string]string{"a.shop.test/": open, "a.shop.test/admin": protected, "a.shop.test/other": closed})

	w.change("shop/b.yaml", routes(home))
	w.wantProblem("")
	w.want(map[string]string{"a.shop.test/admin": open})

	w.change("shop/c.yaml", routes("name: mine, hosts: shop.test, public: true"))
	w.wantProblem(`routes[0].name: another route is called "shop/mine"`)
}

func TestARouteCanMoveBetweenFilesInOneChange(t *testing.T) {
	w := start(t, "shop/a.yaml", routes(home), "shop/b.yaml", routes(admin+exchanges))
	w.change("shop/a.yaml", routes(admin+exchanges), "shop/b.yaml", routes(home))
	w.wantProblem("")
}

func many(n int, format string) (items []string) {
	for i := range n {
		items = append(items, fmt.Sprintf(format, i))
	}
	return items
}

func TestATeamPastALimitIsRefused(t *testing.T) {
	for want, file := range map[string]string{
		"has 10001 items, and the limit is 10000": routes(many(10_001, "name: r%d")...),
		"over 10000 routes":                       routes("name: r, public: true, hosts: [" + strings.Join(many(10_001, "h%d.shop.test"), ",") + "]"),
		"over 256 different headers":              routes(admin + exchanges + ", claimHeaders: {" + strings.Join(many(257, "H%d: sub"), ",") + "}"),
		"over 32 KiB of header names":             routes(admin + exchanges + ", claimHeaders: {" + strings.Join(many(40, "H-a-b-c-d-e-%d: sub"), ",") + "}"),
		"lists at most 16":                        routes(home + ", methods: [" + strings.Join(many(17, "M%d"), ",") + "]"),
		"over 512 KiB of rules":                   routes(many(130, "name: r%d, allow: "+strings.Repeat("x", 4090))...),
		"aliases stand for over 100000":           "routes:\n- &r {hosts: [" + strings.Repeat("a,", 1000) + "]}\n" + strings.Repeat("- *r\n", 100),
	} {
		start(t, "shop/r.yaml", file).wantProblem(want)
	}
}

func TestLoadingStopsOnceATeamsFilesTogetherAreFarPastALimit(t *testing.T) {
	file := routes("name: r, hosts: [" + strings.Join(many(9000, "h%d.shop.test"), ",") + "]")
	w := start(t, "shop/a.yaml", file, "shop/b.yaml", file, "shop/c.yaml", file, "shop/d.yaml", routes(home), "pay/r.yaml", routes(ledger))
	w.wantProblem("shop/d.yaml is not read, as the team has over 20000 routes")
	w.want(map[string]string{"a.shop.test/": closed, "pay.shop.test/": protected})

	w.change("shop/a.yaml", "routes: []")
	w.want(map[string]string{"a.shop.test/": open})
}

func TestANewProtectedRouteIsNotOpenWhileAnEarlierVersionServes(t *testing.T) {
	earlier := []string{"name: all, hosts: '*.shop.test', public: true", "name: api, hosts: '*.shop.test', pathPrefix: /api, " + exchanges}
	for route, rest := range map[string]string{admin + "exchnage: {}": open, "name: admin, hosts: a.shop.test, pathprefix: /admin, " + exchanges: closed} {
		w := start(t, "shop/r.yaml", routes(earlier...))
		w.change("shop/r.yaml", routes(append(earlier, route)...))
		w.want(map[string]string{"a.shop.test/admin": closed, "a.shop.test/": rest, "a.shop.test/api": protected, "b.shop.test/admin": open})
	}
}

func TestAnObjectWhosePlaceAGapHasTakenIsToldSo(t *testing.T) {
	w, good := start(t), object("good", "hosts: shop.test, pathPrefix: /a, "+exchanges, 1)
	for broken, want := range map[string]bool{"pathPrefix: /b, exchnage: {}": false, "pathprefix: /b, " + exchanges: true} {
		w.SetObjects(map[string][]Source{"shop": {good, object("bad", "hosts: shop.test, "+broken, 2)}})
		w.table()
		if report, _ := w.ReportOn("shop", good); report.Displaced != want {
			t.Errorf("%s: got %+v", broken, report)
		}
	}
}

func TestABrokenRouteBringsNoHeaderThatAGatewayWouldRefuse(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(admin+exchanges+", claimHeaders: {X-User: sub, X!: sub}"))
	if got := w.table().GuardedHeaders(); !slices.Equal(got, []string{"authorization", "x-user"}) {
		t.Errorf("got %v", got)
	}
}

func object(name, route string, created int64) Source {
	return Source{Name: name, Data: []byte(routes("name: " + name + ", " + route)), Object: true, Created: time.Unix(created, 0)}
}

func TestATeamsHostsAreDeniedUntilItsObjectsHaveBeenListed(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(home))
	w.configure(strings.Replace(platform, "directory: routes", "directory: routes, kubernetes: {}", 1))
	w.want(map[string]string{"a.shop.test/": closed, "other.test/": open})
	w.SetObjects(nil)
	w.want(map[string]string{"a.shop.test/": open})
}

func TestAFreshReplicaAgreesWithTheOthersOnWhichObjectWins(t *testing.T) {
	older, newer := object("z", "hosts: shop.test, "+exchanges, 1), object("a", "hosts: shop.test, "+exchanges, 2)
	for _, winner := range []string{"shop/z", "shop/a"} {
		w := start(t)
		newer.InUse = winner == "shop/a"
		w.SetObjects(map[string][]Source{"shop": {newer, older}})
		if w.wantProblem("spec.hosts: route"); w.decide("shop.test/").Route != winner {
			t.Errorf("want %s to win, got %s", winner, w.decide("shop.test/").Route)
		}
	}
}

// Whatever one team writes, and in whatever order, the others' routes stay, and a protected route that
// its newest files have is never open by way of a wider one.
func TestNoSeriesOfChangesReachesAnotherTeamOrOpensAProtectedPrefix(t *testing.T) {
	pick := rapid.SampledFrom[[]string]
	type change struct{ file, host, prefix, name, access string }
	changes := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) change {
		return change{
			pick([]string{"shop/a.yaml", "shop/b.yaml"}).Draw(t, "file"),
			pick([]string{"a.shop.test", "b.shop.test", "pay.shop.test"}).Draw(t, "host"),
			pick([]string{"/x", "/x/y", "/z"}).Draw(t, "prefix"),
			pick([]string{"all", "one", "two"}).Draw(t, "name"),
			pick([]string{exchanges, "exchange: {}", "exchnage: {}"}).Draw(t, "access"),
		}
	}), 1, 6)
	for seed := range 100 {
		w := start(t, "pay/r.yaml", routes(ledger), "shop/home.yaml", routes("name: all, hosts: ['*.shop.test', a.shop.test], public: true"))
		newest := map[string]string{}
		for _, c := range changes.Example(seed) {
			w.change(c.file, routes(fmt.Sprintf("name: %s, hosts: %s, pathPrefix: %s, %s", c.name, c.host, c.prefix, c.access)))
			newest[c.file] = c.host + c.prefix

			if d := w.decide("pay.shop.test" + c.prefix); d.Route != "pay/home" {
				t.Fatalf("seed %d: another team's request has the route %q", seed, d.Route)
			}
			for _, request := range newest {
				if d := w.decide(request); d.Reply.Code == open {
					t.Fatalf("seed %d: %s is open, by %s", seed, request, d.Route)
				}
			}
		}
	}
}

func FuzzTeamFile(f *testing.F) {
	f.Add(routes(home, admin+exchanges+", allow: \"'a' in claims.groups\", claimHeaders: {X-User: sub}"))
	f.Add(routes("name: a, hosts: [pay.shop.test, '*'], validate: {issuer: 'https://id.test', jwksUrl: x}, login: {provider: corp}"))
	f.Add("routes: [&a {name: a, hosts: shop.test, methods: [], pathPrefix: /%2e}, {<<: *a}]")
	f.Fuzz(func(t *testing.T, text string) {
		w := start(t, "pay/r.yaml", routes(ledger), "shop/r.yaml", text)
		for host, want := range map[string]string{"pay.shop.test": "pay/home", "other.test": "everything", "a.staff.shop.test": "staff"} {
			if got := w.table().RouteOf(http.MethodGet, host, "/"); got != want {
				t.Errorf("%s has the route %q, want %s", host, got, want)
			}
		}
	})
}
