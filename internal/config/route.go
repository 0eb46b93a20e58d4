package config

import (
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func (b builder) routes(specs []spec.Route, providers clients) ([]authz.Route, *authz.Table) {
	var routes []authz.Route
	for i, s := range specs {
		routes = append(routes, b.route(field.Index("routes", i), s, providers))
	}
	if len(routes) == 0 {
		b.fail("routes", "add at least one route, or every request is denied")
	}
	table, err := authz.Compile(routes)
	b.check("", err)
	return routes, table
}

func (b builder) route(path string, s spec.Route, providers clients) authz.Route {
	r := authz.Route{
		Name:              s.Name,
		Hosts:             s.Hosts,
		PathPrefix:        s.PathPrefix,
		Methods:           s.Methods,
		Public:            s.Public,
		KeepAuthorization: s.KeepAuthorization,
		CredentialHeader:  s.CredentialHeader,
		TokenHeader:       s.TokenHeader,
		ClaimHeaders:      s.ClaimHeaders,
		KeepWarm:          time.Duration(s.KeepWarm),
	}
	if s.Exchange != nil {
		r.Exchange = b.target(path+".exchange", s.Exchange, providers)
	}
	if s.Login != nil {
		r.Login = b.login(path+".login", s.Login, providers)
	}
	if s.Validate != nil {
		b.applyValidate(path+".validate", s.Validate, &r)
	}
	if cors := s.CORS; cors != nil {
		r.CORS = &authz.CORS{
			AllowOrigins:     cors.AllowOrigins,
			AllowMethods:     cors.AllowMethods,
			AllowHeaders:     cors.AllowHeaders,
			ExposeHeaders:    cors.ExposeHeaders,
			AllowCredentials: cors.AllowCredentials,
			MaxAge:           time.Duration(cors.MaxAge),
		}
	}
	if metadata := s.ResourceMetadata; metadata != nil {
		r.Metadata = &authz.ResourceMetadata{
			Resource:             metadata.Resource,
			AuthorizationServers: metadata.AuthorizationServers,
			Scopes:               metadata.Scopes,
			Name:                 metadata.Name,
		}
	}
	return r
}

func (b builder) target(path string, s *spec.Exchange, providers clients) *exchange.Target {
	target, err := b.provider(path+".provider", s.Provider, providers).Target(exchange.Params{
		Audience:           s.Audience,
		Resource:           s.Resource,
		Scopes:             s.Scopes,
		ClientID:           s.ClientID,
		SubjectTokenType:   s.SubjectTokenType,
		RequestedTokenType: s.RequestedTokenType,
		Extra:              s.Params,
	})
	if err != nil {
		b.check(path, err)
		target, _ = standInProvider().Target(exchange.Params{}) // it needs none
	}
	b.warn(path, target.Warnings())
	return target
}

func (b builder) applyValidate(path string, s *spec.Validate, r *authz.Route) {
	r.RequiredClaims = s.RequiredClaims
	if r.Exchange == nil {
		// An ID token is always verified, so only its claims are left to ask for.
		if b.doc.AllowOnly(path, "requiredClaims"); len(s.RequiredClaims) == 0 && !b.doc.Failed(path) {
			b.fail(path, "checks nothing here, so everyone would get in; add requiredClaims, or remove it")
		}
		return
	}

	validation := exchange.Validation{
		JWKSURL:    s.JWKSURL,
		Audience:   s.Audience,
		Algorithms: s.Algorithms,
		Leeway:     time.Duration(s.Leeway),
	}
	if len(s.Issuer) > 0 {
		validation.Issuer, validation.OtherIssuers = s.Issuer[0], s.Issuer[1:]
	}
	var err error
	if r.Verifier, err = r.Exchange.Client().Verifier(validation); err != nil {
		b.check(path, err)
		r.RequiredClaims = nil
		return
	}
	b.warn(path, r.Verifier.Warnings())
}
