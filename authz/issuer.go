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

// issuerReader returns a token's "iss", as issuerKey writes it. That is not verified: it only picks the route
// which then verifies the token.
type issuerReader func(token string) string

func readIssuer(token string) string { return issuerKey(claims.Of(token).Text("iss")) }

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

// read is an issuerReader.
func (m *issuerMemory) read(token string) string {
	key := maphash.String(m.seed, token)
	issuer, found := m.byToken.Get(key)
	if !found {
		issuer = readIssuer(token)
		m.byToken.Put(key, issuer, issuerOverhead+len(issuer), profileTTL)
	}
	return issuer
}
