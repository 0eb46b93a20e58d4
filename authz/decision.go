package authz

import (
	"net/http"
	"slices"

	"github.com/authzbridge/authzbridge/cache"
)

// Outcome is the verdict on a request. The zero Outcome denies.
type Outcome int

// The outcomes.
const (
	// Deny keeps the request from the application. The client gets the decision's Reply.
	Deny Outcome = iota
	// Allow passes the request on, with its headers changed.
	Allow
	// Pending means that the verdict needs work that is still running, and will run on.
	Pending
)

// Header is one header field. Its name is lower-case.
type Header struct{ Name, Value string }

// Decision is the verdict on a Request, before it is rendered as an [Answer].
type Decision struct {
	Outcome Outcome
	// Route is the name of the route that matched, if one did.
	Route string

	// Set and Remove are how an allowed request must change. No name is in both.
	Set    []Header
	Remove []string

	// Reply is what the client of a denied request gets.
	Reply Reply

	// CORS belongs on the response, whatever the outcome.
	CORS http.Header

	// caller is set only if something records it.
	caller Caller
	// credential is what a pending request was sent with, so that a ticket can be bound to it.
	credential string
	// isSession says that the credential is a session's cookie.
	isSession bool
	// preflight says that Reply is the yes to a CORS preflight.
	preflight bool
}

// denied returns a denial with d's route and CORS headers, for the same caller.
func (d Decision) denied(reply Reply) Decision {
	return Decision{Route: d.Route, Reply: reply, CORS: d.CORS, caller: d.caller, isSession: d.isSession}
}

// answerPreflight returns the answer to r under its route's CORS policy.
func (d Decision) answerPreflight(rt *route, r *Request) Decision {
	header, err := rt.cors.Preflight(r.Header)
	if err != nil {
		return d.denied(denialFor(err))
	}
	d.Reply, d.preflight = Reply{Status: http.StatusNoContent, Code: "preflight", Header: header}, true
	return d
}

func (d *Decision) sets(name string) bool {
	return slices.ContainsFunc(d.Set, func(h Header) bool { return h.Name == name })
}

// Grant is the result of one step of a decision, such as resolving a session: a token for the next
// step, or the reason why there is none. It is not an OAuth grant.
type Grant struct {
	Outcome Outcome
	// Token comes with Allow.
	Token string
	// Identity is a verified JWT that describes the caller, if there is one.
	Identity string
	// UserInfo is the JSON object that the provider's userinfo endpoint gave for a session, if it was asked.
	UserInfo []byte
	// Origin, if set, lets a revocation end the caller's session or token while its request waits.
	Origin cache.Origin
	// Revision, if set, is that of the record which Token, Identity and UserInfo were read from. Their
	// claims are then recognised by it, which costs less than by their text.
	Revision cache.Revision
	// Reply comes with Deny.
	Reply Reply

	// cacheKey, if set, is the key of Token in its route's scope.
	cacheKey *cache.Key
	// caller is what the route makes of the claims in trusted. It may be nil if nothing reads claims.
	caller  *profile
	trusted documents
	// issuedClaims is the payload of the ID token that came with an exchanged Token, if one did.
	issuedClaims []byte
}

func deny(reply Reply) Grant { return Grant{Outcome: Deny, Reply: reply} }

// denied returns a denial for the same caller.
func (g Grant) denied(reply Reply) Grant { return Grant{Outcome: Deny, Reply: reply, caller: g.caller} }
