package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func withRoute(preset, settings string) string {
	return "providers: {p: {preset: " + preset + ", issuer: \"https://id.test\", clientId: c}}\nroutes:\n- name: a\n  hosts: a.test\n  " + settings + "\n"
}

func TestNoBlankTurnsARestrictionOff(t *testing.T) {
	const validated = "exchange: {}\n  validate:\n    "
	for key, text := range map[string]string{
		"pathPrefix":            withRoute("generic", "public: true\n  pathPrefix: BLANK"),
		"methods":               withRoute("generic", "public: true\n  methods: BLANK"),
		"validate":              withRoute("generic", "login: {}\n  validate: BLANK"),
		"exchange.audience":     withRoute("generic", "exchange:\n    audience: BLANK"),
		"validate.audience":     withRoute("generic", validated+"audience: BLANK"),
		"validate.issuer":       withRoute("generic", validated+"issuer: BLANK"),
		"requiredClaims":        withRoute("generic", validated+"requiredClaims: BLANK"),
		"requiredClaims.groups": withRoute("generic", validated+"requiredClaims:\n      groups: BLANK"),
		"cors.allowMethods":     withRoute("generic", "public: true\n  cors:\n    allowOrigins: https://b.test\n    allowMethods: BLANK"),
		"tls.clientCaFile":      oneRoute + "listen:\n  grpc:\n    address: 9001\n    tls:\n      clientCaFile: BLANK\n",
	} {
		for _, blank := range []string{``, `""`, `" "`, `~`, `[]`, `[""]`} {
			text := strings.Replace(text, "BLANK", blank, 1)
			if _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), key) {
				t.Errorf("%s: %s was not refused by name: %v", key, blank, err)
			}
		}
	}
}

func TestWhatIsValidButDoubtfulGetsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		withRoute("keycloak", "exchange: {audience: a}"):                                                        "",
		withRoute("generic", "exchange: {}\n  resourceMetadata:\n    name: >-\n      Outils\u00a0: le serveur"): "",
		withRoute("generic", "exchange: {params: {authorization_details: }}"):                                   "authorization_details: is blank",
		withRoute("generic", "login: {maxLifetime: }"):                                                          "maxLifetime: is blank",
		withRoute("generic", "public: true\n  <<: {pathPrefix: /}\n  <<: {pathPrefix: /open}"):                  "a second <<",
		oneRoute + "listen: {grpc: }":                                                                           "listen.grpc: is blank",
		withRoute("keycloak", "exchange: {}"):                                                                   "exchange.audience: without it",
		withRoute("keycloak", `exchange: {audience: a, resource: "https://a.test"}`):                            "keycloak ignores resource",
		withRoute("kanidm", "exchange: {scopes: read}\n  validate: {audience: bridge}"):                         "remove validate",
		withRoute("generic", "exchange: {}\n  claimHeaders:"):                                                   "claimHeaders: is blank",
	} {
		c, err := load(t, text, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(&spec.Error{Problems: c.Warnings}); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s\nwant a warning of %q, got %q", text, want, got)
		}
	}
}
