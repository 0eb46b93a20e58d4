package config

import (
	"strings"
	"testing"
)

func TestMistakesInRulesTeamsAndSizesNameTheirLineAndCause(t *testing.T) {
	const (
		provider = "providers: {p: {issuer: 'https://id.test', clientId: c}}\n"
		route    = provider + "routes:\n- name: a\n  hosts: a.test\n  exchange: {}\n"
		issuers  = provider + "routes:\n- {name: a, hosts: a.test, validate: {audience: x}}\n- {name: b, hosts: a.test, "
		teams    = "routesFrom: {kubernetes: {}}\nteams:\n  shop: {hosts: a.test}\n"
	)
	for text, want := range map[string]string{
		route + "  allow: claims.a ==":                                    "6: routes[0].allow: column 12: Syntax error",
		route + "  allow: |\n\n    true &&\n    request.metod == 'GET'\n": "9: routes[0].allow[line 2]: column 8: undeclared reference",
		route + "  allow:":                                                "6: routes[0].allow: is blank",
		route + "  allow: 'staff' in claims.groups":                       "6: put the whole rule in double quotes",
		route + "  allow: claims.a ? true : false":                        "6: put the whole rule in double quotes",
		route + "  allow: ! claims.banned":                                "6: a rule that starts with ! needs double quotes",
		route + "  allow:\n    ! claims.banned":                           "6: a rule that starts with ! needs double quotes",
		route + "  allow: !has(claims.banned)":                            "6: a rule that starts with ! needs double quotes",
		"routes: [{name: 'a#', hosts: a.test, allow: ! claims.banned}]":   "1: a rule that starts with ! needs double quotes",
		route + "  # allow: !claims.banned\n  allow: \"!claims.banned\"":  "",
		"routes: [{name: a, hosts: a.test, public: on, allow: claims.a}]": "a public route has no claims",

		issuers + "validate: {issuer: 'https://other.test', audience: x}}":                                              "",
		issuers + "validate: {issuer: [x, 'https://id.test/']}}":                                                        "4: routes[1].hosts: route \"a\" has the same host, pathPrefix and methods; change or remove one, or give each",
		issuers + "exchange: {}}":                                                                                       "change or remove one",
		issuers + "credentialHeader: X, validate: {issuer: 'https://other.test'}}":                                      "the same pathPrefix, methods and credentialHeader",
		provider + "routes: [{name: a, hosts: a.test, validate: {}, tokenHeader: X}]":                                   "tokenHeader: a route with no exchange has no new token",
		"routes: [{name: a, hosts: a.test, validate: {issuer: name}}]":                                                  "validate.issuer: is not a URL",
		"providers: {p: {keysOnly: true, jwksUrl: 'https://k.test'}}\nroutes: [{name: a, hosts: a.test, exchange: {}}]": "has keysOnly",

		teams:                               "",
		teams + "  pay: {hosts: A.test}":    "teams.shop.hosts: team pay has a.test too",
		teams + "  pay: {}":                 "4: teams.pay.hosts: list the hosts",
		teams + "  ../pay: {hosts: b.test}": "a team's name is its folder's",
		teams + "  pay: {hosts: b.test, providers: q}":                   "teams.pay.providers: there are no providers",
		teams + "routes: [{name: a, hosts: a.test, public: true}]":       "a.test belongs to team shop",
		teams + "routes: [{name: shop/a, hosts: b.test, public: true}]":  "names that start with shop/",
		"routesFrom: {kubernetes: {}}":                                   "routesFrom needs at least one team",
		strings.Replace(teams, "kubernetes: {}", "directory: absent", 1): "routesFrom.directory: open",
		strings.Replace(teams, "{}", "{selector: 'a in b'}", 1):          "routesFrom.kubernetes.selector:",

		"routes: &r [*r, *r]": "1: this alias is inside its own anchor",
		"routes:\n- &r {hosts: [" + strings.Repeat("a,", 1000) + "]}\n" + strings.Repeat("- *r\n", 500): "501: by this line the aliases stand for over 500000 values",
		"routes:\n- &r " + strings.Repeat("a", 1<<20) + "\n" + strings.Repeat("- *r\n", 20):             "aliases stand for over 500000",
		"routes: [" + strings.Repeat("a,", 100_001) + "]":                                               "routes: has 100001 items, and the limit is 100000",
		"providers:\n  " + strings.Repeat("p", 257) + ": {}":                                            "has a key of over 256 bytes, on line 2",
	} {
		_, err := load(t, text, nil)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.300s\nwant %q, got %.500v", text, want, err)
		}
	}
}

func TestAnIssuerThatOnlyARouteNamesKeepsItsKeysThroughAReload(t *testing.T) {
	const text, name = "routes: [{name: a, hosts: a.test, validate: {issuer: [id.test, 'https://id.test']}}]", "https://id.test"
	first := mustLoad(t, text, nil)
	if second := mustLoad(t, text, first); first.Providers[name] == nil || second.Providers[name] != first.Providers[name] {
		t.Errorf("the providers are %v, and then %v", first.Providers, second.Providers)
	}
	if len(first.Warnings) != 1 || !strings.Contains(first.Warnings[0].Message, "has no audience") {
		t.Errorf("the warnings are %v", first.Warnings)
	}
}
