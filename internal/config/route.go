package config

import (
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func (b builder) routes(specs []spec.Route, providers clients) *authz.Table {
	routes := make([]authz.Route, len(specs))
	for i, s := range specs {
		routes[i] = b.route(field.Index("routes", i), s, providers)
	}
	table, err := authz.Compile(routes)
	b.check("", err)
	return table
}

func (b builder) route(path string, s spec.Route, providers clients) authz.Route {
	r := authz.Route{
		Name:              s.Name,
		Hosts:             s.Hosts,
		PathPrefix:        s.PathPrefix,
		Methods:           s.Methods,
		Public:            s.Public,
		Outbound:          s.Outbound,
		KeepAuthorization: s.KeepAuthorization,
		CredentialHeader:  s.CredentialHeader,
		TokenHeader:       s.TokenHeader,
		ClaimHeaders:      s.ClaimHeaders,
		Allow:             string(s.Allow),
		KeepWarm:          time.Duration(s.KeepWarm),
	}
	for i, step := range s.Exchange.Steps(path + ".exchange") {
		if target := b.target(step, providers); i == 0 {
			r.Exchange = target
		} else {
			r.Then = append(r.Then, target)
		}
	}
	if s.Login != nil {
		r.Login = b.login(path+".login", s.Login, providers)
	}
	if s.Validate != nil {
		b.applyValidate(path+".validate", s.Validate, &r, providers)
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

func (b builder) target(s spec.Exchange, providers clients) *exchange.Target {
	path := s.Path
	target, err := b.provider(path+".provider", s.Provider, providers).Target(exchange.Params{
		Grant:              exchange.GrantType(s.Grant),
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
