package spec

// Route is one item of routes.
type Route struct {
	Name              string            `key:"name" doc:"Required, and unique. It appears in logs and metrics."`
	Hosts             Words             `key:"hosts" doc:"Required. *. stands for one or more labels, and * for any host."`
	PathPrefix        string            `key:"pathPrefix" blank:"refuse" doc:"Whole segments: /api matches /api/x and not /apix. The default is /."`
	Methods           Words             `key:"methods" blank:"refuse" doc:"GET includes HEAD. The default is all."`
	Public            bool              `key:"public" doc:"Needs no credential. Any other route has exchange, login or validate."`
	KeepAuthorization bool              `key:"keepAuthorization" doc:"Passes the caller's Authorization, which is otherwise replaced or removed."`
	CredentialHeader  string            `key:"credentialHeader" blank:"warn" doc:"Where the caller's token comes from. The default is Authorization."`
	TokenHeader       string            `key:"tokenHeader" blank:"warn" doc:"Where the new token goes. The default is Authorization."`
	KeepWarm          Duration          `key:"keepWarm" doc:"How long an unused token goes on being refreshed. The default is off."`
	ClaimHeaders      map[string]string `key:"claimHeaders" blank:"warn" doc:"Headers to set, each with the name of its claim. A dotted name reaches into objects."`
	Allow             Rule              `key:"allow" blank:"refuse" doc:"A CEL expression over claims and request. False, or an error, is 403."`
	Outbound          bool              `key:"outbound" doc:"The route is for the application's own calls, through a sidecar's outbound listener."`
	Exchange          *Chain            `key:"exchange" blank:"on" doc:"The token to ask for in exchange for the caller's: one step, or a list of them."`
	Login             *Login            `key:"login" blank:"on" doc:"Sends a browser with no session to log in."`
	Validate          *Validate         `key:"validate" blank:"on" doc:"Checks the caller's JWT before any exchange. With no exchange, the route only validates."`
	CORS              *CORS             `key:"cors" blank:"on" doc:"Lets pages on other origins call the route."`
	ResourceMetadata  *ResourceMetadata `key:"resourceMetadata" blank:"on" doc:"Publishes an RFC 9728 document, so that an MCP client finds where to get a token."`
}

// Validate is the validate section of a route.
type Validate struct {
	RequiredClaims Claims   `key:"requiredClaims" blank:"refuse" doc:"Names that must be present, a mapping to values that must all be present, or a list of both."`
	Provider       string   `key:"provider" blank:"refuse" doc:"The provider whose keys are used. The default is the exchange's, or else the one with this issuer, or the only one."`
	Issuer         []string `key:"issuer" blank:"refuse" doc:"The token's issuer, or each way in which it is spelled. The default is the provider's."`
	JWKSURL        string   `key:"jwksUrl" blank:"refuse" doc:"Where the issuer's keys are. The default is found by the provider's discovery."`
	Audience       []string `key:"audience" blank:"refuse" doc:"aud must hold one of these. The default is any."`
	Algorithms     Words    `key:"algorithms" blank:"refuse" doc:"Any RS, PS or ES algorithm, or EdDSA. The default is RS256 and ES256."`
	Leeway         Duration `key:"leeway" blank:"warn" default:"30s" doc:"The clock skew allowed for exp and nbf."`
}

// CORS is the cors section of a route.
type CORS struct {
	AllowOrigins     Words            `key:"allowOrigins" doc:"Required. Such as https://app.example.com, https://*.example.com or *."`
	AllowMethods     Words            `key:"allowMethods" blank:"refuse" doc:"The default is whatever is asked."`
	AllowHeaders     Words            `key:"allowHeaders" blank:"refuse" doc:"The default is whatever is asked."`
	ExposeHeaders    Words            `key:"exposeHeaders" doc:"Added to Authzbridge-Code, WWW-Authenticate and Retry-After."`
	AllowCredentials bool             `key:"allowCredentials" doc:"Lets pages send cookies. Not with the origin *."`
	MaxAge           PositiveDuration `key:"maxAge" doc:"How long a browser keeps the answer to a preflight. The default is 10m."`
}

// ResourceMetadata is the resourceMetadata section of a route.
type ResourceMetadata struct {
	Resource             string `key:"resource" doc:"The resource's identifier. The default is the URL that was asked about."`
	AuthorizationServers Words  `key:"authorizationServers" doc:"Where to get a token. The default is the provider's issuer."`
	Scopes               Words  `key:"scopes" doc:"The scopes that a client should ask for."`
	Name                 string `key:"name" doc:"The resource's name, for people."`
}
