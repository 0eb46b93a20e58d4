package authz

import (
	"time"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

const revokedReason = "the token was issued before a logout or a purge of its subject"

func ownerOf(set claims.Set) cache.Owner {
	return cache.Owner{Issuer: set.Text("iss"), Subject: set.Text("sub"), Session: set.Text("sid")}
}

// originOf names everyone whom any token of the chain names. Claims that are not verified will do, as
// they can only end the entry sooner.
func (j *exchangeJob) originOf(tokens []exchange.Token, began time.Time) cache.Origin {
	subject := claims.Of(j.subject)
	owners := []cache.Owner{ownerOf(subject), ownerOf(claims.Of(j.idToken))}
	for _, token := range tokens {
		owners = append(owners, ownerOf(claims.Of(token.AccessToken)), ownerOf(claims.Of(token.IDToken)))
	}
	if j.route.Exchange.RevocableFrom(j.subject).After(began) {
		// The provider would not refuse so new a token, so its answer shows nothing about a revocation.
		began = exchange.Sooner(began, subject.Time("issued_at"))
	}
	return cache.NewOrigin(began, owners...)
}

// bearerOrigin is for a verified token that no provider will be asked about.
func bearerOrigin(verified claims.Set) cache.Origin {
	return cache.TokenOrigin(verified.Time("iat"), ownerOf(verified))
}

// unlessRevoked turns g into a denial if the caller's session or token has been revoked.
func (s *snapshot) unlessRevoked(g Grant, origin cache.Origin) Grant {
	if g.Outcome == Allow && s.cache.Revoked(origin) {
		return g.denied(tokenRejected(revokedReason))
	}
	return g
}

// longestLife is how long a revocation may have something to end.
func (c *Config) longestLife() time.Duration {
	longest := c.MaxTTL
	for _, rt := range c.Routes.routes {
		if rt.Login != nil {
			// A revoked session is deleted at its next use, and otherwise idles out. Twice that allows for a delete that fails.
			longest = max(longest, min(rt.Login.MaxLifetime, 2*rt.Login.IdleTimeout))
		}
	}
	return longest
}
