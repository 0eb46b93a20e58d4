package config

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// clients holds the providers by name. One whose settings are wrong is nil.
type clients = map[string]*exchange.Client

// providers keeps the previous client of each provider whose options have not changed.
func (b builder) providers(specs map[string]spec.Provider, previous *Config) (clients, map[string]exchange.Options) {
	providers, options := clients{}, map[string]exchange.Options{}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		opts := b.providerOptions(specs[name])
		client := previous.Providers[name]
		if client == nil || !reflect.DeepEqual(opts, previous.providerOptions[name]) {
			var err error
			client, err = exchange.New(name, opts)
			b.check(field.Join("providers", name), err)
		}
		providers[name], options[name] = client, opts
	}
	return providers, options
}

func optionalProviders(specs map[string]spec.Provider) map[string]bool {
	optional := map[string]bool{}
	for name, s := range specs {
		optional[name] = s.Optional
	}
	return optional
}

func (b builder) providerOptions(s spec.Provider) exchange.Options {
	opts := exchange.Options{
		Preset:                string(s.Preset),
		Issuer:                s.Issuer,
		DiscoveryURL:          s.DiscoveryURL,
		TokenEndpoint:         s.TokenEndpoint,
		AuthorizationEndpoint: s.AuthorizationEndpoint,
		UserInfoEndpoint:      s.UserInfoEndpoint,
		RevocationEndpoint:    s.RevocationEndpoint,
		EndSessionEndpoint:    s.EndSessionEndpoint,
		JWKSURL:               s.JWKSURL,
		KeysOnly:              s.KeysOnly,
		AllowInsecureHTTP:     s.AllowInsecureHTTP,
		ClientID:              s.ClientID,
		ClientAuth:            exchange.ClientAuth(s.ClientAuth),
		ClientSecret:          b.secret(s.ClientSecret),
		PrivateKey:            b.secret(s.PrivateKey),
		KeyID:                 s.KeyID,
		Certificate:           b.secret(s.Certificate),
		AssertionAudience:     s.AssertionAudience,
		ClientAssertion:       b.secret(s.ClientAssertion),
		ClientAssertionType:   s.ClientAssertionType,
		Params:                s.Params,
		Errors:                map[string]exchange.Class{},
		Concurrency:           s.Concurrency,
		Queue:                 s.Queue,
		Timeout:               time.Duration(s.Timeout),
		CA:                    b.fileData(s.TLS.CAFile),
		CertFile:              b.filePath(s.TLS.CertFile),
		KeyFile:               b.filePath(s.TLS.KeyFile),
	}
	for code, class := range s.Errors {
		opts.Errors[code] = exchange.Class(class)
	}
	if s.Actor != nil {
		opts.Actor = &exchange.Actor{
			Token:             b.secret(s.Actor.Token),
			ClientCredentials: s.Actor.ClientCredentials,
			Scopes:            s.Actor.Scopes,
			TokenType:         s.Actor.TokenType,
		}
	}
	return opts
}

// provider returns the client that the key at path names. If that is unknown or broken, which has
// been reported, it returns a stand-in, so that the rest of the route is still checked.
func (b builder) provider(path, name string, providers clients) *exchange.Client {
	if name == "" && len(providers) == 1 {
		name = slices.Collect(maps.Keys(providers))[0]
	}
	switch client, known := providers[name]; {
	case client != nil:
		return client
	case b.routesOnly:
	case len(providers) == 0 && b.unlisted == nil:
		b.fail(path, "the team has no providers; ask the platform team for one")
	case len(providers) == 0:
		b.fail(path, "there are no providers; add one under providers")
	case !known && !b.doc.Suggests():
		b.fail(path, "no provider is called %q", name)
	case !known && b.unlisted == nil:
		b.fail(path, "the team has no provider called %q; %s", name, b.doc.Suggest(name, slices.Sorted(maps.Keys(providers))))
	case !known:
		b.fail(path, "no provider is called %q; %s", name, b.doc.Suggest(name, slices.Sorted(maps.Keys(providers))))
	}
	return standInProvider()
}

// standInProvider is never called, so one serves all.
var standInProvider = sync.OnceValue(func() *exchange.Client {
	client, _ := exchange.New("", exchange.Options{Issuer: "https://stand-in.invalid", ClientID: "stand-in"}) // these are valid
	return client
})
