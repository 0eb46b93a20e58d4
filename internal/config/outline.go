package config

import (
	"path/filepath"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Outline is what a gateway has to agree with. It cannot serve: its providers have no secrets, and
// the TLS of a listener says only that there is some.
type Outline struct {
	Listen Listen
	Budget time.Duration
	Routing
	// Routes are the file's own, until the caller joins the teams' to them.
	Routes *authz.Table
}

// LoadOutline reads the file at path and nothing that it names, so it works where the secrets are not.
func LoadOutline(path string) (*Outline, error) {
	data, err := Sources{}.read(path)
	if err != nil {
		return nil, err
	}
	f, doc, err := spec.Decode(path, data)
	if err != nil {
		return nil, err
	}
	b := builder{doc: doc, dir: filepath.Dir(path), unlisted: &unlistedProviders{made: clients{}}, routesOnly: len(f.Providers) == 0}
	check := authz.Config{Check: authz.CheckConfig{Budget: time.Duration(f.Check.Budget)}}
	b.check("", check.Validate())
	o := &Outline{Budget: check.WithDefaults().Check.Budget, Listen: Listen{
		GRPC:   uncheckedListener("listen.grpc", f.Listen.GRPC),
		Public: uncheckedListener("listen.public", f.Listen.Public),
		HTTP:   uncheckedListener("listen.http", f.Listen.HTTP),
	}}
	providers := clients{}
	for name, s := range f.Providers {
		providers[name], err = exchange.New(name, withoutSecrets(s))
		b.check(field.Join("providers", name), err)
	}
	o.Routing = b.routing(f, providers)
	o.Routes = o.Own
	return o, doc.Err()
}

// withoutSecrets keeps what decides whether a provider's routes are valid.
func withoutSecrets(s spec.Provider) exchange.Options {
	return exchange.Options{
		Preset: string(s.Preset), Issuer: s.Issuer, TokenEndpoint: s.TokenEndpoint, JWKSURL: s.JWKSURL,
		KeysOnly: s.KeysOnly, AllowInsecureHTTP: s.AllowInsecureHTTP, ClientID: s.ClientID, Params: s.Params,
	}
}
