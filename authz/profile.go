package authz

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
	"unsafe"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// Verifying a token and parsing its claims cost more than all the rest of a Check, so a route does that
// once for each token. What can change is still asked on each request: whether the proof holds, whether
// the caller has been revoked, and the rule. A reload makes new routes, which find no profiles.
const (
	// profileShare is the part of the cache's size that profiles may take besides: a quarter.
	profileShare = 4
	profileTTL   = 5 * time.Minute
	// profileOverhead is roughly the size of a profile with no claims in it.
	profileOverhead = 800
)

// profile is what one route makes of one caller's claims. It holds no token, and never changes.
type profile struct {
	key profileKey
	// proof and origin are set if the claims are those of a bearer token that the route has verified.
	proof  exchange.Proof
	origin cache.Origin

	name Caller
	// lacks is the denial for a caller who lacks a required claim.
	lacks      *Reply
	ruleClaims claims.Object
	// headers is nil until a request has been allowed.
	headers *claimHeaders
	size    int
}

// profileKey identifies a session by its revision, and any other caller by a hash.
type profileKey struct {
	route   *byte
	hash    digest
	session cache.Revision
}

type digest = [sha256.Size]byte

// documents are where claims are read from, the most trusted first: up to two JWTs, and a JSON object.
type documents struct {
	tokens [2]string
	object []byte
}

func (d documents) parse() claims.Sources {
	return claims.Sources{claims.Of(d.tokens[0]), claims.Of(d.tokens[1]), claims.Parse(d.object)}
}

func (d documents) digest() (sum digest) {
	hash := sha256.New()
	var length [4]byte
	for _, token := range d.tokens {
		binary.BigEndian.PutUint32(length[:], uint32(len(token))) //nolint:gosec // a token is at most 1 MiB
		hash.Write(length[:])
		hash.Write(unsafe.Slice(unsafe.StringData(token), len(token))) // in place, to leave no copy on the heap
	}
	hash.Write(d.object)
	hash.Sum(sum[:0])
	return sum
}

// describe returns g with its caller's profile, which is made from the claims in trusted.
func (s *snapshot) describe(rt *route, g Grant, trusted documents) Grant {
	key := profileKey{route: rt.id, session: g.Revision}
	if key.session == (cache.Revision{}) {
		key.hash = trusted.digest()
	}
	var found bool
	if g.caller, found = s.profiles.Get(key); !found {
		g.caller = s.remember(s.newProfile(rt, key, trusted.parse()))
	}
	g.trusted = trusted
	return g
}

// verified allows a bearer token that the route's verifier passes.
func (s *snapshot) verified(rt *route, token string, p *Patience) Grant {
	g := Grant{Outcome: Allow, Token: token, Identity: token, trusted: documents{tokens: [2]string{token}}}
	g.cacheKey = new(rt.cacheScope.Key(token)) // one hash of the token serves its profile and its exchange
	key := profileKey{route: rt.id, hash: g.cacheKey.Name()}
	if known, found := s.profiles.Get(key); found && known.proof.Holds() {
		g.caller, g.Origin = known, known.origin
		return g
	}

	var proof exchange.Proof
	verdict := p.retryWhileUnavailable(rt.Verifier.Client(), func() (verdict Grant) {
		proof, verdict = prove(rt.Verifier, token, p)
		return verdict
	})
	if verdict.Outcome != Allow {
		return verdict
	}
	sources := g.trusted.parse()
	made := s.newProfile(rt, key, sources)
	if made.proof = proof; !rt.exchangesCaller() {
		made.origin = bearerOrigin(sources[0])
	}
	g.caller, g.Origin = s.remember(made), made.origin
	return g
}

func (s *snapshot) newProfile(rt *route, key profileKey, sources claims.Sources) *profile {
	made := &profile{key: key, name: callerOf(sources), lacks: s.checkClaims(rt, sources)}
	if rt.allow != nil && rt.allow.AnyClaim() {
		made.ruleClaims, made.size = rt.allow.ClaimsIn(sources)
	}
	made.size += profileOverhead + len(made.name.Issuer) + len(made.name.Subject) + len(made.name.Actor)
	return made
}

func (s *snapshot) remember(made *profile) *profile {
	size := made.size
	if made.headers != nil {
		size += made.headers.size
	}
	s.profiles.Put(made.key, made, size, profileTTL)
	return made
}
