package exchange

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestEachPresetSendsItsProvidersRequest(t *testing.T) {
	const rfc = "grant_type=urn:ietf:params:oauth:grant-type:token-exchange&subject_token=" + jws
	const access = rfc + "&subject_token_type=TT:access_token&requested_token_type=TT:access_token"
	one, scopes := []string{"app"}, []string{"a", "b"}

	cases := map[string]struct {
		params Params
		form   string
		basic  bool
	}{
		"generic": {
			Params{Audience: []string{"x", "y"}, Resource: []string{"https://r.test/"}, SubjectTokenType: "urn:own", RequestedTokenType: "none"},
			rfc + "&subject_token_type=urn:own&audience=x&audience=y&resource=https://r.test/", true,
		},
		"kanidm":   {Params{ClientID: "app", Audience: one, Scopes: scopes}, access + "&client_id=app&audience=app&scope=a+b", false},
		"keycloak": {Params{Audience: []string{"x", "y"}}, access + "&audience=x&audience=y", true},
		"dex":      {Params{Extra: url.Values{"connector_id": {"upstream"}}, Scopes: scopes}, access + "&connector_id=upstream&scope=a+b", true},
		"zitadel":  {Params{Audience: one}, access + "&audience=app", true},
		"okta":     {Params{Audience: one, Scopes: scopes}, rfc + "&subject_token_type=TT:access_token&audience=app&scope=a+b", true},
		"auth0":    {Params{Audience: one}, access + "&audience=app&client_id=bridge&client_secret=s%2Bs", false},
		"entra": {Params{Scopes: scopes}, "grant_type=urn:ietf:params:oauth:grant-type:jwt-bearer&assertion=" + jws +
			"&requested_token_use=on_behalf_of&scope=a+b&client_id=bridge&client_secret=s%2Bs", false},
		"google-sts": {Params{Audience: one, Scopes: scopes}, rfc +
			"&subject_token_type=TT:jwt&requested_token_type=TT:access_token&audience=app&scope=a+b&client_id=bridge", false},
	}
	if tested := slices.Sorted(maps.Keys(cases)); !slices.Equal(tested, Presets()) {
		t.Errorf("the presets are %v, but the cases %v", Presets(), tested)
	}
	for preset, c := range cases {
		t.Run(preset, func(t *testing.T) {
			e := newEndpoint(t, nil)
			exchanges(t, newTarget(t, Options{Preset: preset, TokenEndpoint: e.URL, ClientID: "bridge", ClientSecret: Secret{Value: "s+s"}}, c.params))

			want, err := url.ParseQuery(strings.ReplaceAll(c.form, "TT:", "urn:ietf:params:oauth:token-type:"))
			must(t, err)
			if got := e.lastForm().Encode(); got != want.Encode() {
				t.Errorf("want %s\n got %s", want.Encode(), got)
			}
			if id, secret, basic := e.last().BasicAuth(); basic != c.basic || basic && id+":"+secret != "bridge:s%2Bs" {
				t.Errorf("got Basic %t as %s:%s", basic, id, secret)
			}
		})
	}
}

func TestEachPresetClassesItsProvidersErrors(t *testing.T) {
	type reply struct {
		status int
		code   string
	}
	for preset, classes := range map[string]map[Class][]reply{
		"generic": {
			Rejected:      {{400, "invalid_grant"}, {200, "invalid_request"}, {400, "unheard_of"}, {401, "token_inactive"}, {401, "token_expired"}},
			Unavailable:   {{400, "temporarily_unavailable"}, {429, ""}, {503, ""}, {500, "unheard_of"}, {500, "invalid_grant"}, {429, "access_denied"}, {503, "invalid_client"}},
			Misconfigured: {{400, "invalid_client"}, {400, "unsupported_grant_type"}, {401, ""}, {302, ""}, {400, "invalid_dpop_proof"}, {400, "invalid_resource"}},
			Unusable:      {{404, ""}, {400, ""}, {403, ""}},
		},
		"kanidm": {
			Rejected:      {{400, "invalid_request"}, {400, "access_denied"}},
			Unavailable:   {{400, "server_error"}},
			Misconfigured: {{400, "invalid_target"}, {400, "invalid_scope"}, {401, ""}},
			Unusable:      {{422, ""}},
		},
		"keycloak": {
			Rejected:      {{400, "invalid_request"}, {403, "access_denied"}},
			Misconfigured: {{400, "invalid_client"}, {400, "invalid_scope"}, {401, "unauthorized_client"}},
		},
		"dex": {
			Rejected:      {{401, "access_denied"}},
			Unavailable:   {{500, "server_error"}, {500, "invalid_request"}},
			Misconfigured: {{401, "invalid_client"}, {400, "invalid_request"}, {400, "request_not_supported"}},
		},
		"zitadel": {Rejected: {{400, "invalid_request"}, {400, "invalid_target"}, {400, "invalid_scope"}}, Misconfigured: {{400, "invalid_client"}}},
		"okta":    {Rejected: {{400, "invalid_request"}, {403, "access_denied"}}, Misconfigured: {{401, "invalid_client"}, {400, "invalid_scope"}}},
		"auth0":   {Rejected: {{401, ""}, {403, ""}}, Unavailable: {{429, "too_many_attempts"}}, Misconfigured: {{401, "invalid_client"}}},
		"entra":   {Rejected: {{400, "invalid_grant"}, {401, "interaction_required"}}, Misconfigured: {{401, "invalid_client"}}},
		"google-sts": {
			Rejected:      {{400, "invalid_grant"}, {400, "unauthorized_client"}},
			Misconfigured: {{400, "invalid_target"}},
		},
	} {
		c := newClient(t, Options{Preset: preset, TokenEndpoint: "https://id.test"})
		for want, replies := range classes {
			for _, r := range replies {
				if _, err := c.rules.readReply(r.status, []byte(`{"error":"`+r.code+`"}`), nil); classOf(err) != want {
					t.Errorf("%s, %v: want %s, got %s", preset, r, want, classOf(err))
				}
			}
		}
	}

	c := newClient(t, Options{Preset: "dex", TokenEndpoint: "https://id.test", Errors: map[string]Class{"invalid_request": Unavailable}})
	if _, err := c.rules.readReply(400, []byte(`{"error":"invalid_request"}`), nil); classOf(err) != Unavailable {
		t.Errorf("an override lost to the preset: %v", classOf(err))
	}
}

func TestARequestThatTheProviderWouldRefuseIsAConfigurationError(t *testing.T) {
	read := []string{"read"}
	for _, c := range []struct {
		preset string
		params Params
		want   string
	}{
		{"kanidm", Params{}, "scopes: the kanidm preset requires it"},
		{"kanidm", Params{Scopes: read, Audience: []string{"other"}}, "audience: with the kanidm preset it must equal the client id"},
		{"auth0", Params{Audience: []string{"a", "b"}}, "audience: the auth0 preset takes only one"},
		{"dex", Params{}, "params.connector_id: the dex preset requires it"},
		{"zitadel", Params{Resource: []string{"https://r.test"}}, "resource: the zitadel preset does not support"},
		{"generic", Params{Resource: []string{"/relative"}}, "resource: must be an absolute URI"},
		{"generic", Params{SubjectTokenType: "acess_token"}, "subjectTokenType: use access_token"},
		{"generic", Params{Extra: url.Values{"Subject_Token": {"x"}}}, "params.Subject_Token: is reserved"},
	} {
		_, err := newClient(t, Options{Preset: c.preset, TokenEndpoint: "https://id.test", ClientID: "app"}).Target(c.params)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestKanidmScreensOutOnlyWhatCannotBeItsToken(t *testing.T) {
	target := newTarget(t, Options{Preset: "kanidm", TokenEndpoint: "https://id.test", ClientID: "app"}, Params{Scopes: []string{"read"}})
	for subject, want := range map[string]Class{
		jws: "", "eyJhbGciOiJFUzI1NiJ9.AAECAwQFBgcICQoLDA0ODw.c2ln": "", // ES256, and a compact payload
		"garbage": Rejected, "a.b.c": Rejected, "eyJhbGciOiJub25lIn0.e30.": Rejected,
	} {
		if got := classOf(target.Screen(subject)); got != want {
			t.Errorf("%s: want %q, got %q", subject, want, got)
		}
	}
	if end := target.SubjectExpiry(jws); end.Unix() != 2000 {
		t.Errorf(`want the "expiry" claim, got %d`, end.Unix())
	}
}

func TestAnIdentityChangesWithEveryParameterAndWithNoSecret(t *testing.T) {
	identity := func(opts Options, params Params) string {
		if opts.TokenEndpoint == "" {
			opts.TokenEndpoint = "https://id.test"
		}
		return strings.Join(newTarget(t, opts, params).Identity(), "|")
	}
	x := []string{"urn:x"}
	all := []string{
		identity(Options{}, Params{}), identity(Options{TokenEndpoint: "https://other.test"}, Params{}),
		identity(Options{}, Params{ClientID: "x"}), identity(Options{}, Params{Audience: x}), identity(Options{}, Params{Resource: x}),
		identity(Options{}, Params{Scopes: x}), identity(Options{}, Params{SubjectTokenType: "jwt"}),
		identity(Options{Params: url.Values{"tenant": x}}, Params{}), identity(Options{Actor: &Actor{ClientCredentials: true}}, Params{}),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != len(all) {
		t.Errorf("two of these would share tokens: %q", all)
	}
	if identity(Options{ClientID: "x", ClientSecret: Secret{Value: "rotated"}}, Params{}) != all[2] {
		t.Error("rotating a secret would empty the cache")
	}
}
