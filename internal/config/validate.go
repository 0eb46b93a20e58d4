package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func (b builder) applyValidate(path string, s *spec.Validate, r *authz.Route, providers clients) {
	r.RequiredClaims = s.RequiredClaims
	if (r.Exchange == nil || r.LendsOwnToken()) && r.Login != nil && len(s.Issuer) == 0 && s.Provider == "" {
		// An ID token is always verified, so only its claims are left to ask for.
		b.doc.AllowOnly(path, "applies to bearer tokens; to take those here, add exchange or validate.issuer", "requiredClaims")
		if len(s.RequiredClaims) == 0 && !b.doc.Failed(path) {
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
	if r.Verifier, err = b.keyProvider(path, s, r, providers).Verifier(validation); err != nil {
		b.check(path, err)
		r.Verifier, _ = standInProvider().Verifier(exchange.Validation{Issuer: path}) // it is valid, and clashes with no other
	}
	b.warn(path, r.Verifier.Warnings())
	if r.LendsOwnToken() && len(s.Audience) == 0 {
		b.fail(path+".audience", "without it the bridge would lend its own token to the holder of any token of this issuer; set it")
	}
	if r.Exchange == nil && len(s.Audience) == 0 {
		b.doc.Warnings.Add(path, "has no audience, so it accepts a token that the issuer made for any other service; set audience")
	}
}

// keyProvider returns the provider whose keys check a route's bearer tokens.
func (b builder) keyProvider(path string, s *spec.Validate, r *authz.Route, providers clients) *exchange.Client {
	switch {
	case s.Provider == "" && r.Exchange != nil:
		return r.Exchange.Client()
	case s.Provider != "" || len(s.Issuer) == 0:
		return b.provider(path+".provider", s.Provider, providers)
	}
	for _, issuer := range s.Issuer {
		if client := b.byIssuer[strings.TrimSuffix(issuer, "/")]; client != nil {
			return client
		}
	}
	if b.unlisted == nil {
		b.fail(path+".issuer", "is not that of a provider of this team; name one in validate.provider, or ask the platform team to add it")
		return standInProvider()
	}
	return b.unlisted.provider(b, path, s)
}

// indexByIssuer takes the first by name of the providers that share an issuer, since they share its keys.
func indexByIssuer(providers clients) clients {
	byIssuer := clients{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(providers))) {
		if client := providers[name]; client != nil && client.Issuer() != "" {
			byIssuer[strings.TrimSuffix(client.Issuer(), "/")] = client
		}
	}
	return byIssuer
}

// unlistedProviders are the issuers that only a route's validate names. Each goes by its address.
type unlistedProviders struct{ made, previous clients }

func (u *unlistedProviders) provider(b builder, path string, s *spec.Validate) *exchange.Client {
	name, opts := s.JWKSURL, exchange.Options{KeysOnly: true, JWKSURL: s.JWKSURL}
	if name == "" {
		opts.Issuer = s.Issuer[max(slices.IndexFunc(s.Issuer, func(issuer string) bool { return strings.Contains(issuer, "://") }), 0)]
		name = opts.Issuer
	}
	name, _, _ = strings.Cut(name, "?") // a query may hold a key, and the name is logged
	client := cmp.Or(u.made[name], u.previous[name])
	if client == nil || client.Issuer() != opts.Issuer {
		var err error
		if client, err = exchange.New(name, opts); err != nil {
			b.check(path, err)
			return standInProvider()
		}
	}
	u.made[name] = client
	return client
}
