package authz

import (
	"hash/maphash"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/bounded"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

const (
	// issuerShare is the part of the cache's size that an issuerMemory may take besides.
	issuerShare = 32
	// issuerOverhead is roughly the size of its item, less the issuer.
	issuerOverhead = 100
)

// issuerKey leaves out a final slash, as only discovery tells whether a provider's issuer has one.
func issuerKey(issuer string) string { return strings.TrimSuffix(issuer, "/") }

// issuerMemory spares a warm Check the parsing of its token, where several issuers share a host.
type issuerMemory struct {
	seed    maphash.Seed
	byToken *bounded.Map[uint64, string]
}

func newIssuerMemory(maxBytes uint64) *issuerMemory {
	return &issuerMemory{maphash.MakeSeed(), bounded.New[uint64, string](maxBytes, nil)}
}

// routeOf returns the route of the token's "iss", or nil. That is not verified: the route then verifies the token.
func (m *issuerMemory) routeOf(token string, byIssuer map[string]*route) *route {
	key := maphash.String(m.seed, token)
	issuer, found := m.byToken.Get(key)
	if !found {
		issuer = issuerKey(claims.Of(token).Text("iss"))
	}
	rt := byIssuer[issuer]
	if !found && rt != nil { // anyone can make up an issuer, as long as a token
		m.byToken.Put(key, issuer, issuerOverhead+len(issuer), profileTTL)
	}
	return rt
}
