package spec

import (
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/authzbridge/authzbridge/exchange"
)

// Provider is one entry of providers.
type Provider struct {
	Preset                Preset                `key:"preset" doc:"The provider's product, whose quirks are then known. The default is generic."`
	Issuer                string                `key:"issuer" doc:"Turns on discovery. Logins need it."`
	DiscoveryURL          string                `key:"discoveryUrl" doc:"The whole address at which the bridge reaches the discovery document. The default is under issuer."`
	TokenEndpoint         string                `key:"tokenEndpoint" doc:"Where exchanges are sent. The default is found by discovery."`
	AuthorizationEndpoint string                `key:"authorizationEndpoint" doc:"Where browsers are sent to log in. The default is found by discovery."`
	UserInfoEndpoint      string                `key:"userinfoEndpoint" doc:"Where the bridge asks for a person's claims. The default is found by discovery."`
	RevocationEndpoint    string                `key:"revocationEndpoint" doc:"Where the bridge revokes refresh tokens. The default is found by discovery."`
	EndSessionEndpoint    string                `key:"endSessionEndpoint" doc:"Where browsers are sent to log out. The default is found by discovery."`
	JWKSURL               string                `key:"jwksUrl" doc:"Where the bridge fetches the provider's keys. The default is found by discovery."`
	AllowInsecureHTTP     bool                  `key:"allowInsecureHttp" doc:"Plain HTTP is otherwise allowed only to loopback."`
	ClientID              string                `key:"clientId" doc:"The bridge's client at the provider."`
	ClientAuth            ClientAuth            `key:"clientAuth" doc:"How the bridge proves itself. The default follows from the credentials given."`
	ClientSecret          Secret                `key:"clientSecret" blank:"warn" doc:"For clientAuth basic or post."`
	PrivateKey            Secret                `key:"privateKey" doc:"For clientAuth private_key_jwt: an RSA, EC or Ed25519 key in PEM."`
	KeyID                 string                `key:"keyId" doc:"The kid of privateKey."`
	Certificate           Secret                `key:"certificate" doc:"The PEM certificate of privateKey, for a provider that finds the key by x5t. It may be in privateKey itself."`
	AssertionAudience     string                `key:"assertionAudience" doc:"The aud of what privateKey signs. The default is the preset's, mostly the token endpoint."`
	ClientAssertion       Secret                `key:"clientAssertion" doc:"For clientAuth assertion, such as the file of a projected service account token."`
	ClientAssertionType   string                `key:"clientAssertionType" doc:"What clientAssertion is: jwt-bearer, jwt-spiffe or a URI. The default is jwt-bearer."`
	Params                map[string][]string   `key:"params" blank:"warn" doc:"Parameters added to every exchange."`
	Concurrency           int                   `key:"concurrency" doc:"Requests under way at once, for each replica. The default is the preset's, mostly 64."`
	Queue                 int                   `key:"queue" doc:"Requests that may wait, for each replica. The default is 1024."`
	Timeout               PositiveDuration      `key:"timeout" doc:"At most 8s. If set, the limit on a request, its queue and its retries included. Otherwise each try gets 8s once it is sent, or up to 24s while the provider has a backlog."`
	Optional              bool                  `key:"optional" doc:"A replica goes ready, and a reload is applied, without waiting for this provider."`
	KeysOnly              bool                  `key:"keysOnly" doc:"Its tokens are only validated, so it needs no token endpoint, and with jwksUrl no discovery."`
	Errors                map[string]ErrorClass `key:"errors" doc:"OAuth error codes, each with the class that replaces the preset's."`
	TLS                   ProviderTLS           `key:"tls" doc:"The certificates for reaching the provider."`
	Actor                 *Actor                `key:"actor" blank:"on" doc:"The actor token sent with every exchange, for delegation."`
}

// ProviderTLS is the tls section of a provider.
type ProviderTLS struct {
	CAFile   Path `key:"caFile" blank:"refuse" doc:"The authorities to trust, in PEM. The default is the system's."`
	CertFile Path `key:"certFile" doc:"A client certificate in PEM, for clientAuth mtls."`
	KeyFile  Path `key:"keyFile" doc:"The key of certFile, in PEM."`
}

// Actor is the actor section of a provider.
type Actor struct {
	Token             Secret `key:"token" doc:"The actor token itself."`
	ClientCredentials bool   `key:"clientCredentials" doc:"Gets the actor token with the bridge's own credentials."`
	Scopes            Words  `key:"scopes" doc:"The scopes to ask for with clientCredentials."`
	TokenType         string `key:"tokenType" doc:"The actor token's type. The default is access_token."`
}

// Preset names a provider's product. Like the two types below, it is checked by package exchange.
type Preset string

func (p *Preset) read(n node) { *p = Preset(strings.ToLower(n.text())) }

func (*Preset) schema(definitions) *jsonschema.Schema { return enumSchema(exchange.Presets(), "") }

// ClientAuth names a method of client authentication, with or without OAuth's prefix.
type ClientAuth exchange.ClientAuth

const clientAuthPrefix = "client_secret_"

func (a *ClientAuth) read(n node) {
	*a = ClientAuth(strings.TrimPrefix(strings.ToLower(n.text()), clientAuthPrefix))
}

func (*ClientAuth) schema(definitions) *jsonschema.Schema {
	return enumSchema([]exchange.ClientAuth{
		exchange.AuthNone, exchange.AuthBasic, exchange.AuthPost, exchange.AuthPrivateKeyJWT, exchange.AuthAssertion, exchange.AuthMTLS,
	}, clientAuthPrefix+exchange.AuthBasic, clientAuthPrefix+exchange.AuthPost, "")
}

// ErrorClass says whose fault one of a provider's error codes is.
type ErrorClass exchange.Class

func (c *ErrorClass) read(n node) { *c = ErrorClass(strings.ToLower(n.text())) }

func (*ErrorClass) schema(definitions) *jsonschema.Schema {
	return enumSchema([]exchange.Class{exchange.Rejected, exchange.Unavailable, exchange.Misconfigured})
}
