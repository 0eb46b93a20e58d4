package exchange

import (
	"cmp"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Metadata is the part of a provider's discovery document that the bridge uses. An endpoint that
// [Options] sets replaces the document's.
type Metadata struct {
	Issuer                string `json:"issuer"`
	TokenEndpoint         string `json:"token_endpoint"`
	AuthorizationEndpoint string `json:"authorization_endpoint"`
	RevocationEndpoint    string `json:"revocation_endpoint"`
	EndSessionEndpoint    string `json:"end_session_endpoint"`
	JWKSURI               string `json:"jwks_uri"`
	UserInfoEndpoint      string `json:"userinfo_endpoint"`
	// CallbackHasIssuer says that every answer to a login names its issuer (RFC 9207).
	CallbackHasIssuer bool `json:"authorization_response_iss_parameter_supported"`
}

// endpointSetting joins an endpoint of Metadata to the setting that overrides it.
type endpointSetting struct {
	key, value string
	endpoint   *string
}

func (o *Options) endpointSettings(meta *Metadata) []endpointSetting {
	return []endpointSetting{
		{"tokenEndpoint", o.TokenEndpoint, &meta.TokenEndpoint},
		{"authorizationEndpoint", o.AuthorizationEndpoint, &meta.AuthorizationEndpoint},
		{"userinfoEndpoint", o.UserInfoEndpoint, &meta.UserInfoEndpoint},
		{"revocationEndpoint", o.RevocationEndpoint, &meta.RevocationEndpoint},
		{"endSessionEndpoint", o.EndSessionEndpoint, &meta.EndSessionEndpoint},
		{"jwksUrl", o.JWKSURL, &meta.JWKSURI},
	}
}

func (o *Options) validateEndpoints(errs *field.Errors) {
	switch {
	case o.Issuer != "":
		errs.Nest("issuer", o.checkURL(o.Issuer))
	case o.DiscoveryURL != "":
		errs.Add("discoveryUrl", "needs issuer, which the document must match")
	case o.KeysOnly && o.JWKSURL == "":
		errs.Add("", "set issuer, for discovery, or jwksUrl")
	case !o.KeysOnly && o.TokenEndpoint == "":
		errs.Add("", "set issuer, for discovery, or tokenEndpoint")
	}
	if strings.Contains(o.Issuer, "/.well-known/") {
		errs.Add("issuer", "remove /.well-known/ and what follows: discovery adds it")
	}
	if o.DiscoveryURL != "" {
		errs.Nest("discoveryUrl", o.checkURL(o.DiscoveryURL))
	}
	for _, s := range o.endpointSettings(&Metadata{}) {
		if s.value != "" {
			errs.Nest(s.key, o.checkURL(s.value))
		}
	}
}

// withOverrides returns meta with the endpoints that o sets.
func (o *Options) withOverrides(meta Metadata) *Metadata {
	for _, s := range o.endpointSettings(&meta) {
		*s.endpoint = cmp.Or(s.value, *s.endpoint)
	}
	return &meta
}

// dropUnsafeEndpoints forgets each endpoint with an unsafe URL, so that only the feature which needs it fails.
func (o *Options) dropUnsafeEndpoints(meta *Metadata) {
	for _, s := range o.endpointSettings(meta) {
		if address, _, _ := strings.Cut(*s.endpoint, "#"); o.checkURL(address) != nil {
			*s.endpoint = ""
		}
	}
}
