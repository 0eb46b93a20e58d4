package allow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/claims"
)

func request() Request {
	return Request{
		Method: "GET", Host: "api.example.com", Paths: []string{"/orders/7"},
		Header: map[string]string{"x-tenant": "blue", "authorization": "Bearer s3cret"},
	}
}

func check(t *testing.T, source string, req Request, documents ...string) error {
	t.Helper()
	rule, err := Compile(source)
	if err != nil {
		t.Fatalf("%.100s: %v", source, err)
	}
	var sources claims.Sources
	for _, document := range documents {
		sources = append(sources, claims.Parse([]byte(document)))
	}
	caller, _ := rule.ClaimsIn(sources)
	return rule.Check(req, caller)
}

func TestARuleAllowsOnlyWhenItIsTrue(t *testing.T) {
	const caller = `{"sub":"Ada","groups":["a","c"],"level":3,"id":9007199254740993,"admin":true,"scope":"read write",
		"tenant":"blue","realm_access":{"roles":["ops"]},"kubernetes.io":{"namespace":"shop"},"none":null}`
	for source, want := range map[string]string{
		"'a' in claims.groups || 'b' in claims.groups":    "",
		"'b' in claims.groups":                            "is false",
		"'b' in claims.absent || request.method == 'GET'": "",
		"!('b' in claims.absent)":                         "reads absent, which is absent",
		"!('b' in claims.realm_access.groups)":            "reads groups, which is absent",
		"!has(claims.absent) && !has(claims.none)":        "",
		"claims.admin":                       "",
		"claims.sub":                         "gave a string",
		"claims.sub > 3":                     "another type",
		"claims.level + 1 > 3.5":             "",
		"claims.id == 9007199254740992":      "is false",
		"'write' in claims.scope.split(' ')": "",
		"claims.realm_access.roles.exists(r, r.startsWith('o'))":       "",
		"claims.groups.filter(g, g != 'a').map(g, g + '!') == ['c!']":  "",
		"claims['kubernetes.io'].namespace == 'shop'":                  "",
		"request.headers['x-tenant'] == claims.tenant":                 "",
		"request.headers['x-other'] == claims.tenant":                  "reads x-other, which is absent",
		"claims[request.headers.authorization] == 1":                   "reads a key that is absent",
		"int(request.headers.authorization) == 1":                      "the rule failed",
		"request.path.matches('^/orders/[0-9]+$')":                     "",
		"request.host == 'api.example.com' && claims.sub in ['A','B']": "is false",
	} {
		err := check(t, source, request(), caller)
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%s: want %q, got %v", source, want, err)
		}
	}
}

func TestARuleMustAllowEachFormOfThePath(t *testing.T) {
	req := request()
	req.Paths = []string{"/admin/", "/admin"}
	for source, allowed := range map[string]bool{
		"request.path != '/admin'": false, "!request.path.startsWith('/admin/')": false, "request.path.startsWith('/admin')": true,
	} {
		if err := check(t, source, req); (err == nil) != allowed {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestALaterSourceFillsOnlyWhatAnEarlierLacks(t *testing.T) {
	const source = "claims.sub == 'first' && claims.groups == ['b'] && claims.access.x == [1] && claims.access.y == [2]"
	if err := check(t, source, request(),
		`{"sub":"first","groups":[],"access":{"x":[1]}}`, `{"sub":"second","groups":["b"],"access":{"x":[9],"y":[2]}}`, `{"groups":["c"]}`); err != nil {
		t.Error(err)
	}
}

func TestAMistakeIsFoundAtCompileTime(t *testing.T) {
	for source, want := range map[string]string{
		"'a' in claims.groups ||":                         "allow: column 24: Syntax error",
		"true &&\n  request.metod == 'GET'":               "allow[line 2]: column 10: undeclared reference",
		"admin in claims.groups":                          "text goes in quotes",
		"request.method":                                  "is a string",
		"request.method == 1":                             "no matching overload",
		"request.method != 'delete'":                      "upper case",
		"request.method in ['GET', 'Put']":                `"Put" can never match`,
		"request.host != 'API.example.com'":               "lower case",
		"!request.path.startsWith('/Admin')":              "lower case",
		"!request.path.contains('%2e')":                   "decoded",
		"request.host != 'api.example.com:443'":           "no port",
		"!request.path.startsWith('admin')":               "starts with /",
		"!request.path.endsWith('?debug')":                "no query",
		"!request.path.matches('^/(Admin|root)')":         `"Admin" can never match`,
		"claims.a.indexOf(claims.b) < 0":                  "not available",
		"request.headers['X-Tenant'] == 'a'":              "in lower case",
		"request.headers[':path'] == '/'":                 "header's name",
		"request.headers.exists(h, h == 'a')":             "header's name",
		"request.path.matches('(')":                       "missing closing",
		"request.path.matches('(a?){1000}')":              "exceeds limit",
		"request.path.matches(claims.pattern)":            "written out",
		"request.path.replace('', request.path) == ''":    "not available",
		"[1].map(x, {x: x}).map(x, {x: x}) == []":         "only once",
		"[1].all(x, [[x, x]].all(y, y == y))":             "only once",
		"[1].all(claims, [claims, claims] == [])":         "a name of its own",
		strings.Repeat("true && ", 600) + "true":          "over 4096 bytes",
		strings.Repeat("[", 99) + strings.Repeat("]", 99): "recursion",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: want %q, got %v", source, want, err)
		}
	}
}

func manyGroups(n int) string {
	groups := make([]string, n)
	for i := range groups {
		groups[i] = fmt.Sprintf("department-%04d", i)
	}
	document, _ := json.Marshal(map[string][]string{"groups": groups})
	return string(document)
}

func costlyRules() []string {
	return []string{
		"claims.groups.all(a, claims.groups.all(b, true))",
		"claims.groups.all(a, a in claims.groups)",
		"claims.groups.all(a, claims == claims)",
		"[claims.groups[0]]" + strings.Repeat(".map(s, s + s)", 24) + ".size() == 1",
		"[claims.groups]" + strings.Repeat(".map(l, l + l)", 24) + ".all(l, !('x' in l))",
	}
}

func TestACostlyRuleIsStopped(t *testing.T) {
	for _, source := range costlyRules() {
		if err := check(t, source, request(), manyGroups(1500)); err == nil || !strings.Contains(err.Error(), "cost limit") {
			t.Errorf("%.60s: got %v", source, err)
		}
	}
}

func TestAMatchIsChargedByItsPatternsSize(t *testing.T) {
	long := fmt.Sprintf(`{"a": %q}`, strings.Repeat("a", 20_000))
	if err := check(t, "claims.a.matches('(?i)^A+$') && matches(claims.a, 'a')", request(), long); err != nil {
		t.Error(err)
	}
	if err := check(t, "!claims.a.matches('[a-z]{1,140}b')", request(), long); err == nil || !strings.Contains(err.Error(), "cost limit") {
		t.Errorf("got %v", err)
	}
}

func TestTheLimitLeavesRoomForTheLargestToken(t *testing.T) {
	const source = "['x', 'y', 'z'].exists(g, g in claims.groups) || claims.groups.filter(g, g.endsWith('9')).size() == 0 || claims.groups.exists(g, g.endsWith('1499'))"
	if err := check(t, source, request(), manyGroups(1500)); err != nil {
		t.Error(err)
	}
}

func TestARuleKnowsWhatItReads(t *testing.T) {
	rule, err := Compile("'a' in claims.groups && 'email' in claims && has(claims.realm['x.y'].z) && claims[claims.k] == request.headers.te && 'x-a' in request.headers")
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(rule.Claims, []string{"groups", "email", "realm.x.y.z", "k"}) || !slices.Equal(rule.Headers, []string{"te", "x-a"}) || rule.Method || rule.Path {
		t.Errorf("got %+v", rule.Reads)
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range append(costlyRules(), "'a' in claims.groups || request.path.matches('a')", "matches()", "matches(request.path, '(')", "google.protobuf.Int32Value{value: 1} == 1", "has(request.headers.a)") {
		f.Add(seed)
	}
	sources := claims.Sources{claims.Parse([]byte(manyGroups(3)))}
	f.Fuzz(func(t *testing.T, source string) {
		rule, err := Compile(source)
		if err != nil {
			return
		}
		if _, err := rule.program(); err != nil {
			t.Errorf("%s is accepted, and cannot run: %v", source, err)
		}
		if caller, _ := rule.ClaimsIn(sources); strings.Contains(fmt.Sprint(rule.Check(request(), caller)), "Bearer s3cret") {
			t.Errorf("%s shows a header's value", source)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	sources := claims.Sources{claims.Parse([]byte(manyGroups(1500)))}
	for i, source := range append(costlyRules(), "request.method == 'GET'") {
		rule, err := Compile(source)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			caller, _ := rule.ClaimsIn(sources)
			for b.Loop() {
				_ = rule.Check(request(), caller)
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Compile("'a' in claims.groups || request.method == 'GET'"); err != nil {
			b.Fatal(err)
		}
	}
}
