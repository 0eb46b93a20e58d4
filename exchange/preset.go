package exchange

import (
	"maps"
	"net/url"
	"slices"
	"time"
)

const (
	tokenTypePrefix = "urn:ietf:params:oauth:token-type:"
	// noTokenType leaves the parameter out.
	noTokenType = "none"
)

// preset is how one provider departs from RFC 8693. The zero preset is the RFC itself.
type preset struct {
	tokenEndpoint string
	concurrency   int
	// authorizeBesideToken says that the authorization endpoint is "authorize" beside "token".
	authorizeBesideToken bool

	// grant is the usual one, if that is not a token exchange, and fixed are parameters that it always has.
	grant GrantType
	fixed url.Values
	// reusesAssertions says that an assertion is an ordinary access token, which is good more than once.
	reusesAssertions bool

	// Both default to an access token. Some providers issue another kind unless one is asked for.
	subjectType   string
	requestedType string
	// required, refused and single name form parameters. single ones cannot be repeated.
	required, refused, single []string
	// ignored are accepted and have no effect. Without those in advised, the token is wider than it need be.
	ignored, advised     []string
	ignoredByOtherGrants []string
	// audienceIsClient says that the audience, if given, must be the client id.
	audienceIsClient bool
	// scopeStartsWithAudience says that a scope is an audience, a slash and a permission.
	scopeStartsWithAudience bool

	secretInBody bool
	// assertionAudience is the default "aud" of what private_key_jwt signs.
	assertionAudience assertionAudience
	// publicExchange says that an exchange must carry no credentials, even where a login needs them.
	publicExchange bool

	// subjectIsJWS lets anything else be refused without asking the provider.
	subjectIsJWS bool
	// subjectKeyIsPrivate says that no published key verifies the tokens that the provider exchanges.
	subjectKeyIsPrivate bool
	// expiryClaim is where a subject token states its end, if not in "exp".
	expiryClaim string
	// revocationGrace is how long after its "issued_at" the provider still exchanges a revoked token.
	revocationGrace time.Duration

	// errors are the provider's refusals that the standard would blame on the wrong party, or not explain.
	errors []errorRule

	// issuerHint is the remedy for a discovery document that is not found.
	issuerHint string
}

func presets() map[string]preset {
	return map[string]preset{
		"generic": {},
		"kanidm": {
			concurrency:         4, // it serves one at a time, so more would only wait on its lock
			required:            []string{"client_id", "scope"},
			refused:             []string{"actor_token"},
			single:              []string{"audience", "resource"},
			audienceIsClient:    true,
			publicExchange:      true,
			subjectIsJWS:        true,
			subjectKeyIsPrivate: true,
			expiryClaim:         "expiry",
			revocationGrace:     5 * time.Minute,
			issuerHint:          "Kanidm has one issuer for each client: use https://HOST/oauth2/openid/CLIENT_ID",
			errors:              kanidmErrors(),
		},
		"keycloak": {
			required: []string{"client_id"},
			ignored:  []string{"resource", "actor_token"},
			advised:  []string{"audience"},
			errors:   keycloakErrors(),

			ignoredByOtherGrants: []string{"audience", "resource"},
			// It knows its token endpoint only by its public address, which the bridge may not be using.
			assertionAudience: audienceIssuer,
		},
		"dex": {
			required: []string{"client_id", "connector_id"},
			refused:  []string{"audience", "resource", "actor_token"},
			errors:   dexErrors(),
		},
		"zitadel": {
			required:          []string{"client_id"},
			refused:           []string{"resource"},
			errors:            zitadelErrors(),
			assertionAudience: audienceIssuer,
		},
		"okta": {
			requestedType:     noTokenType,
			required:          []string{"client_id", "audience", "scope"},
			assertionAudience: audienceEndpointCalled,
		},
		"auth0": {
			assertionAudience: audienceIssuer,
			required:          []string{"client_id", "audience"},
			single:            []string{"audience"},
			secretInBody:      true,
			errors:            auth0Errors(),
		},
		"entra": {
			grant:        JWTBearer,
			fixed:        url.Values{"requested_token_use": {"on_behalf_of"}},
			required:     []string{"client_id", "scope"},
			refused:      []string{"audience", "actor_token"},
			secretInBody: true,

			authorizeBesideToken:    true,
			scopeStartsWithAudience: true,
			reusesAssertions:        true,
		},
		"google-sts": {
			tokenEndpoint:  "https://sts.googleapis.com/v1/token",
			subjectType:    "jwt",
			required:       []string{"audience", "scope"},
			single:         []string{"audience"},
			publicExchange: true,
			errors:         googleErrors(),
		},
	}
}

// Presets returns the names that [Options.Preset] accepts.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }
