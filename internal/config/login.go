package config

import (
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func (b builder) login(path string, s *spec.Login, providers clients) *authz.Login {
	return &authz.Login{
		Provider:      b.provider(path+".provider", s.Provider, providers),
		Scopes:        s.Scopes,
		IDTokenHeader: s.IDTokenHeader,
		Params:        s.Params,
		PostLogoutURL: s.PostLogoutURL,
		IdleTimeout:   time.Duration(s.IdleTimeout),
		MaxLifetime:   time.Duration(s.MaxLifetime),
	}
}
