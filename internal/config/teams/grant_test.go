package teams

import (
	"strings"
	"testing"
)

func TestATeamStaysWithinWhatItIsGranted(t *testing.T) {
	const on = "name: r, hosts: a.shop.test, "
	for route, want := range map[string]string{
		on + exchanges: "",
		on + "exchange: {provider: corp, resource: 'https://orders.test', scopes: [orders:read]}": "",
		on + "exchange: {provider: corp, scopes: ['audience:server:client_id:orders']}":           "",
		on + "login: {provider: corp, params: {audience: orders, prompt: login}}":                 "",
		on + "validate: {issuer: 'https://id.test/', audience: bridge}":                           "",
		"name: r, hosts: ['*.a.shop.test', 'SHOP.test.:443'], public: true":                       "",

		"name: r, hosts: pay.shop.test, public: true":       "shop/r.yaml:2: routes[0].hosts: team shop does not own pay.shop.test",
		"name: r, hosts: 'PAY.shop.test.:1', public: true":  "does not own pay.shop.test",
		"name: r, hosts: x.staff.shop.test, public: true":   "does not own x.staff.shop.test",
		"name: r, hosts: '*.test', public: true":            "does not own *.test",
		"name: r, hosts: '*', public: true":                 "does not own *",
		"name: r, hosts: [a.shop.test, b.test], public: on": "does not own b.test",

		on + "exchange: {provider: bank, audience: orders}": `the team has no provider called "bank"`,
		on + "login: {provider: bank}":                      "login.provider: the team has no provider",
		on + "validate: {provider: bank}":                   "validate.provider: the team has no provider",
		on + "validate: {issuer: 'https://bank.test'}":      "validate.issuer: is not that of a provider of this team",
		on + "validate: {issuer: 'https://other.test'}":     "validate.issuer: is not that of a provider of this team",

		on + "exchange: {provider: corp, audience: [orders, ledger]}":                                 `exchange.audience: "ledger" is not an audience of team shop`,
		on + "exchange: {provider: corp, audience: orders, resource: 'https://ledger.test'}":          "exchange.resource:",
		on + "exchange: {provider: corp, audience: orders, clientId: ledger}":                         "exchange.clientId:",
		on + "exchange: {provider: corp, audience: orders, scopes: 'audience:server:client_id:x'}":    `exchange.scopes: "x"`,
		on + "exchange: {provider: corp, audience: orders, scopes: 'api://x/read'}":                   `exchange.scopes: "api://x"`,
		on + "exchange: {provider: corp, audience: orders, scopes: 'x/.default'}":                     `exchange.scopes: "x"`,
		on + "login: {provider: corp, scopes: 'urn:zitadel:iam:org:project:id:7:aud'}":                `login.scopes: "7"`,
		on + "login: {provider: corp, params: {Audience: ledger}}":                                    "login.params.Audience:",
		on + "validate: {provider: corp, audience: ledger}":                                           "validate.audience:",
		on + "exchange: [{provider: corp, audience: orders}, {provider: corp, audience: ledger}]":     "exchange[1].audience:",
		on + "exchange: [{provider: corp, audience: orders}, {provider: bank}]":                       "exchange[1].provider: the team has no provider",
		on + "exchange: {provider: realm, grant: jwt-bearer, audience: orders}":                       "whatever the provider's own client can reach",
		on + "login: {provider: corp}, exchange: {provider: corp, grant: client-credentials}":         "the platform team's to lend",
		on + "exchange: {provider: realm, grant: jwt-bearer, scopes: 'orders/.default'}":              "whatever the provider's own client can reach",
		on + "login: {provider: corp, idleTimeout: 13h}":                                              "at most 12h",
		on + exchanges + ", outbound: true":                                                           "outbound: is for a sidecar",
		on + "exchange: {provider: corp}":                                                             "the provider's own client",
		on + "exchange: {provider: realm, resource: 'https://orders.test'}":                           "good for other teams' services",
		on + "exchange: {provider: corp, audience: orders, params: {requested_subject: root}}":        "exchange.params:",
		on + exchanges + ", validate: {jwksUrl: 'https://keys.test'}":                                 "names no address to fetch",
		on + exchanges + ", claimHeaders: {X_User: sub}":                                              "letters, digits and dashes",
		on + exchanges + ", claimHeaders: {X-User: {env: HOME}}":                                      "expected a single value",
		on + "exchange: {provider: corp, audience: orders, clientSecret: {file: /run/secrets/token}}": "unknown key",
	} {
		t.Run(route, func(t *testing.T) {
			w := start(t, "shop/r.yaml", routes(route), "pay/r.yaml", routes(ledger))
			w.wantProblem(want)
			w.want(map[string]string{"pay.shop.test/": protected, "b.test/": open})
			if name := w.table().RouteOf("GET", "x.staff.shop.test", "/"); name != "staff" {
				t.Errorf("the platform's host has the route %q", name)
			}
		})
	}
}

func TestATeamsHostIsServedByNobodyElse(t *testing.T) {
	w := start(t, "shop/r.yaml", routes("name: all, hosts: '*.shop.test', public: true"))
	w.want(map[string]string{"a.shop.test/": open, "pay.shop.test/": unknown, "shop.test/": unknown, "other.test/": open})
}

func TestNamesAndHeadersAreEachTeamsOwn(t *testing.T) {
	w := start(t, "pay/r.yaml", routes("name: home, hosts: pay.shop.test, public: true"),
		"shop/r.yaml", routes(home, admin+exchanges+", claimHeaders: {X-User: sub}"))
	w.wantProblem("")
	for request, want := range map[string]string{"pay.shop.test/": "pay/home authorization", "a.shop.test/": "shop/home authorization x-user x_user"} {
		if d := w.decide(request); d.Route+" "+strings.Join(d.Remove, " ") != want {
			t.Errorf("%s: want %s, got %s %v", request, want, d.Route, d.Remove)
		}
	}
}

func TestAChangedGrantAppliesToTheLastGoodVersionToo(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(home, admin+exchanges))
	w.change("shop/r.yaml", "routes: [")
	w.want(map[string]string{"a.shop.test/admin": protected})

	w.configure(strings.Replace(platform, "audiences: [orders, ", "audiences: [", 1))
	w.want(map[string]string{"a.shop.test/admin": closed})
	w.configure(platform)
	w.want(map[string]string{"a.shop.test/admin": protected})
}

func TestOnlyAFileThatHasChangedIsCompiledAgain(t *testing.T) {
	w := start(t, "shop/a.yaml", routes(admin+exchanges), "shop/b.yaml", routes(home), "pay/r.yaml", routes(ledger))
	before := w.table().Routes()
	w.change("shop/b.yaml", routes(home+", methods: GET"))
	w.configure(platform + "check: {budget: 1s}")

	same := 0
	for i, route := range w.table().Routes() {
		for _, earlier := range before {
			if route.Exchange != nil && route.Exchange == earlier.Exchange {
				same++
			}
		}
		if route.Name == "shop/home" && len(route.Methods) == 0 {
			t.Errorf("route %d is as it was", i)
		}
	}
	if same != 2 {
		t.Errorf("%d of the two unchanged routes have the exchange that they had", same)
	}
}

func TestEveryTeamMayValidateTheBridgesOwnAudience(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(admin+"validate: {provider: corp, audience: bridge}"))
	w.configure(strings.Replace(platform, "audiences: [ledger]", "audiences: [ledger, bridge]", 1))
	w.wantProblem("")
}
