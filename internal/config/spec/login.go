package spec

// Login is the login section of a route.
type Login struct {
	Provider      string              `key:"provider" doc:"A name under providers, which has issuer and clientId. The default is the only one."`
	Scopes        Words               `key:"scopes" blank:"warn" doc:"openid is added. Most providers give a refresh token only for offline_access."`
	IDTokenHeader string              `key:"idTokenHeader" doc:"A header that carries the session's ID token to the application. The default is none."`
	Params        map[string][]string `key:"params" blank:"warn" doc:"Parameters added to the request that starts a login, such as audience, prompt or acr_values."`
	PostLogoutURL string              `key:"postLogoutUrl" doc:"Where a logout ends: a path on the same host, or a URL. Register it at the provider. The default is none."`
	IdleTimeout   PositiveDuration    `key:"idleTimeout" blank:"warn" doc:"Ends a session that goes unused. The default is 1h."`
	MaxLifetime   PositiveDuration    `key:"maxLifetime" blank:"warn" doc:"Ends any session. The default is 12h."`
}
