package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"go.uber.org/goleak"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	key      = "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc="
	oneRoute = "routes: [{name: a, hosts: a.test, public: true}]\n"

	clean = `listen:
  grpc: :9001
keys: [{env: BRIDGE_KEY}]
check: {budget: 200ms}
providers:
  corp:
    tokenEndpoint: https://id.test/token
    clientId: bridge
    clientSecret: {file: secret}
routes:
  - name: orders
    hosts: [api.test]
    exchange: {provider: corp, audience: [orders], scopes: [read, write]}
`
)

// load reads text as bridge.yaml, beside a file called secret.
func load(t testing.TB, text string, previous *Config) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("BRIDGE_KEY", key+"\n")
	if err := errors.Join(os.WriteFile("bridge.yaml", []byte(text), 0o600), os.WriteFile("secret", []byte("hunter2\r\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	c, _, err := Load("bridge.yaml", previous)
	return c, err
}

func mustLoad(t *testing.T, text string, previous *Config) *Config {
	t.Helper()
	c, err := load(t, text, previous)
	if err != nil {
		t.Fatal(err)
	}
	if err := checkSchema(t, text); err != nil {
		t.Fatalf("the schema refuses a file that loads: %v", err)
	}
	return c
}

// meaning sums up what a configuration like clean does.
func meaning(t *testing.T, c *Config) string {
	tokens, err := cache.New(cache.Options{Keys: c.Authz.Keys})
	if err != nil {
		t.Fatal(err)
	}
	defer tokens.Close(t.Context())
	a, err := authz.New(authz.Options{Cache: tokens}, c.Authz)
	if err != nil {
		t.Fatal(err)
	}
	secret, _ := c.providerOptions["corp"].ClientSecret.Read()
	route := a.Decide(t.Context(), &authz.Request{Method: "GET", Host: "api.test", Target: "/"}, 0).Route
	return fmt.Sprint(c.Listen.GRPC.Address, " ", c.Authz.Check.Budget, " ", base64.StdEncoding.EncodeToString(c.Authz.Keys[0]), " ",
		secret, " ", route, " ", c.Own.Routes()[0].Exchange.Identity())
}

func TestAFileAsPeopleSaveOrTypeItReadsLikeTheCleanOne(t *testing.T) {
	want := meaning(t, mustLoad(t, clean, nil))
	if !strings.HasPrefix(want, ":9001 200ms "+key+" hunter2 orders ") || !strings.Contains(want, "scope=read+write") {
		t.Fatalf("the clean file reads as %s", want)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

	for name, text := range map[string]string{
		"a BOM and CRLF":       "\ufeff" + with("\n", "\r\n"),
		"UTF-16":               string(wide),
		"document markers":     "---\n" + clean + "---\n",
		"no final newline":     strings.TrimSpace(clean),
		"lone values":          with("[api.test]", "api.test", "[orders]", "orders", "[{env: BRIDGE_KEY}]", "{env: BRIDGE_KEY}"),
		"spaced scopes":        with("[read, write]", "read  write"),
		"scopes with a comma":  with("[read, write]", `"read, write"`),
		"an upper-case host":   with("api.test", "API.Test.:443"),
		"a bare port":          with(":9001", "9001"),
		"a spaced time":        with("200ms", "200 MS"),
		"an unpadded key":      with("{env: BRIDGE_KEY}", strings.TrimRight(key, "=")),
		"the only provider":    with("provider: corp, ", ""),
		"an anchor and merges": with("    clientId: bridge\n", "    <<: [&a {clientId: bridge}, *a, {tokenEndpoint: https://loses.test}]\n"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := meaning(t, mustLoad(t, text, nil)); got != want {
				t.Errorf("want %s\n got %s", want, got)
			}
		})
	}
}

func TestEveryProblemIsReportedAtOnceWithItsLineKeyAndRemedy(t *testing.T) {
	_, err := load(t, `redis: {url: "redis://redis:6379"}
check:
  budget: 200
  max_waiting: 5
providers:
  corp:
    preset: kanidm
    tokenEndpoint: http://id.test/token
  ok: {preset: kanidm, tokenEndpoint: https://id.test, clientId: app}
routes:
  - name: a
    hosts: ["https://a.test"]
    exchange: {provider: crop}
  - name: b
    hosts: b.test
    exchange: {provider: ok}
  - {name: c, hosts: b.test, public: true}
  - {name: d, hosts: d.test}
`, nil)
	want := `bridge.yaml:1: keys: replicas that share Redis need the same key; make one with ` + "`authzbridge keygen`" + `, and add keys: [{env: BRIDGE_KEY}]
bridge.yaml:3: check.budget: use a time with its unit, such as 200ms, 5s, 15m or 12h
bridge.yaml:4: check.max_waiting: unknown key; did you mean "maxWaiting"?
bridge.yaml:8: providers.corp.tokenEndpoint: would send tokens to "id.test" in clear text; use https, or set allowInsecureHttp: true
bridge.yaml:12: routes[0].hosts[0]: "https://a.test" is not a host; write it like api.example.com or *.example.com, with no scheme or path
bridge.yaml:13: routes[0].exchange.provider: no provider is called "crop"; did you mean "corp"?
bridge.yaml:16: routes[1].exchange.scopes: the kanidm preset requires it
bridge.yaml:17: routes[2].hosts: route "b" has the same host, pathPrefix and methods; change or remove one
bridge.yaml:18: routes[3]: add exchange, login or validate, or say public: true`
	if err == nil || err.Error() != want {
		t.Errorf("want:\n%s\ngot:\n%v", want, err)
	}
}

func TestAMistakeGetsAMessageThatNamesItsCauseAndNoSecret(t *testing.T) {
	provider := func(settings string) string {
		return oneRoute + "providers: {p: {issuer: \"https://id.test\", clientId: c, " + settings + "}}"
	}
	route := func(settings string) string {
		return "providers: {p: {tokenEndpoint: \"https://id.test\"}}\nroutes: [{name: a, hosts: a.test, " + settings + "}]"
	}
	for text, want := range map[string]string{
		"":                             "1: the file is empty",
		"```yaml\n" + oneRoute + "```": "1: this line is a Markdown fence",
		"{}":                           "add at least one route",
		"routes:\n\t- name: a":         "2: this line is indented with a tab",
		"routes:\n- hosts: [*.a.test]": "2: a value that starts with * needs quotes",
		"routes:\n- name: a\n  hosts:\u00a0a.test\n  public: true": "3: this line has a no-break space",
		oneRoute + "---\nkeys: []":                                 "a second document",
		oneRoute + oneRoute:                                        "is set again on line 2",
		oneRoute + "# caf\xe9":                                     "save it as UTF-8",
		oneRoute + "check: {wait: 200ms}":                          "must be less than check.budget",
		oneRoute + "cache: {maxSize: 64}":                          "such as 64MiB",
		oneRoute + "listen: {http: 9090}":                          "listen.admin has the same address",
		oneRoute + "listen: {grpc: here}":                          "use an address",
		oneRoute + "keys: [hunter2]":                               "must be 32 bytes in base64",
		oneRoute + "keys: [{env: ABSENT}]":                         "ABSENT is unset or empty",
		oneRoute + "keys: [{file: absent}]":                        "no such file",
		oneRoute + "redis: {url: hunter2}":                         "use redis://",
		provider("clientSecret: *hunter2"):                         "put it in quotes",
		provider("clientSecret: {hunter2}"):                        "{env: NAME} or {file: PATH}",
		provider("clientSecret:hunter2"):                           "with a colon and a space",
		provider(`clientSecret: "${SECRET}"`):                      "unexpanded variable",
		provider("privateKey: hunter2"):                            "private key in PEM",
		provider("clientAuth: basic"):                              "basic needs clientSecret",
		provider("tls: {caFile: secret}"):                          "holds no PEM certificate",
		provider("params: {scope: x}"):                             "is reserved",
		provider("preset: “kanidm”"):                               "curly quotes",
		provider(`tokenEndpoint: "https://u:hunter2@id.test"`):     "no user name, password",
		route("public: true, exchange: {}"):                        "remove one or the other",
		route("public: maybe"):                                     "use true or false",
		route("public: true, pathPrefix: /a/*"):                    "not a pattern",
		route("public: true, pathPrefix: /_bridge/x"):              "the bridge's own",
		route("public: true, validate: {requiredClaims: a}"):       "only in a verified token",
		route("exchange: {grant: client-credentials}"):             "would lend the bridge's own token to anyone",
		route("exchange: {grant: client-credentials}, validate: {issuer: a, jwksUrl: 'https://k.test'}"): "validate.audience: without it",
		route("exchange: [{}, {grant: client-credentials}]"):                                             "exchange[1].grant: client-credentials takes no token",
		route("exchange: [{}, {grant: jwt-bearer, subjectTokenType: jwt}]"):                              "exchange[1].subjectTokenType: the jwt-bearer grant",
		route("exchange: [{}, {}, {}, {}, {}]"):                                                          "the limit is 4",
		route("exchange: {grant: jwt_bearer}"):                                                           "exchange.grant: use one of",
		route("login: {}"):                                                                               "needs issuer and clientId",
		route("login: {}, validate: {leeway: }"):                                                         "validate.leeway: applies to bearer tokens",
		route("exchange: {}, validate: "):                                                                "set issuer and jwksUrl",
		route("exchange: {}, keepAuthorization: true"):                                                   "uses Authorization itself",
		route("exchange: {}, claimHeaders: {Host: sub}"):                                                 "not a header that a route can use",
		route(`exchange: {}, cors: {allowOrigins: "*", allowCredentials: true}`):                         "any site could act as the user",
	} {
		if _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func TestARouteCanBeNamedInAnyLanguage(t *testing.T) {
	const name = "Заказы café 👩\u200d💻"
	if c := mustLoad(t, strings.Replace(oneRoute, "name: a", "name: "+name, 1), nil); c.Own.Routes()[0].Name != name {
		t.Errorf("got %q", c.Own.Routes()[0].Name)
	}
}

func TestAReloadKeepsTheGeneratedKeyAndUnchangedProviders(t *testing.T) {
	const providers = oneRoute + "providers: {same: {issuer: \"https://a.test\"}, changed: {issuer: \"https://b.test\", timeout: %s}}"
	first := mustLoad(t, fmt.Sprintf(providers, time.Second), nil)
	second := mustLoad(t, fmt.Sprintf(providers, 2*time.Second), first)

	if string(first.Authz.Keys[0]) != string(second.Authz.Keys[0]) || first.Providers["same"] != second.Providers["same"] ||
		first.Providers["changed"] == second.Providers["changed"] {
		t.Errorf("got %+v and %+v", first.Providers, second.Providers)
	}
}

func TestEveryCompleteExampleIsValid(t *testing.T) {
	starter, err := os.ReadFile("../../deploy/authzbridge.yaml")
	if err != nil {
		t.Fatal(err)
	}
	examples := []string{string(starter)}
	for _, page := range []string{"README.md", "docs/configuration.md", "docs/providers.md", "docs/login.md"} {
		text, err := os.ReadFile(filepath.Join("../..", page))
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			if strings.Contains(block[1], "providers:") && strings.Contains(block[1], "routes:") {
				examples = append(examples, regexp.MustCompile(`\{file: [^}]+\}`).ReplaceAllString(block[1], "{file: secret}"))
			}
		}
	}
	if len(examples) < 5 {
		t.Fatalf("found only %d examples", len(examples))
	}
	for _, example := range examples {
		_, err := load(t, example, nil)
		if err := errors.Join(err, checkSchema(t, example)); err != nil {
			t.Errorf("%v\nin:\n%s", err, example)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(strings.Replace(clean, "{file: secret}", "s", 1))
	f.Add("routes: &a [*a, {<<: *a}]\nproviders: &b {p: {<<: *b}}")
	f.Add("routes: {login: {}, cors: {allowOrigins: '*.'}, resourceMetadata: , validate: {requiredClaims: [[]]}}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, "\\\x00") || strings.Contains(strings.ToLower(text), "file") || strings.Contains(text, "directory") {
			return // it could name any file on this machine
		}
		c, err := load(t, text, nil)
		if problems, ok := errors.AsType[*spec.Error](err); ok && problems.Problems[0].Line < 1 || !ok && (err != nil || c.Authz.Routes == nil) {
			t.Errorf("got %v", err)
		}
	})
}
