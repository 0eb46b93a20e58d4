package authz

import (
	"context"
	"net/http"
	"strings"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

// credential returns a request's bearer token, or failing that its session cookie, which is empty
// for someone who has yet to log in.
func (s *snapshot) credential(rt *route, r *Request) (value string, isSession bool, problem *Reply) {
	if rt.takesBearer() {
		if value, problem = bearerToken(rt.CredentialHeader, r.Header[rt.CredentialHeader]); value != "" || problem != nil {
			return value, false, problem
		}
	}
	if rt.Outbound && !rt.takesBearer() { // the application calls as itself
		return "", false, nil
	}
	if rt.Login == nil {
		return "", false, new(tokenMissing())
	}
	return s.sessions.Credential(s.visit(r), rt.Login), true, nil
}

// resolveSession returns a session's access token. rejected is one that an exchange has just refused.
func (s *snapshot) resolveSession(l *Login, r *Request, credential, rejected string, p *Patience) Grant {
	return p.retryWhileUnavailable(l.Provider, func() Grant {
		g := s.sessions.Resolve(s.visit(r), l, credential, rejected, p)
		// A request never sends a refresh token twice. Nor can it take the slow path with no credential.
		g.Reply.retryable = g.Reply.retryable && g.Reply.notSent && credential != ""
		return g
	})
}

// stepUp sends a person back to the provider with its claims challenge, which no refresh can meet.
// Where that cannot be done, the refusal stands.
func (s *snapshot) stepUp(rt *route, r *Request, credential string, refusal Grant, p *Patience) Grant {
	l := *rt.Login
	l.challenge = refusal.Reply.claimsChallenge()
	if g := s.sessions.Resolve(s.visit(r), &l, credential, "", p); g.Reply.Status == http.StatusFound {
		return g
	}
	return refusal
}

// bearerToken reads one header. The scheme is required in Authorization, and optional elsewhere.
func bearerToken(name, value string) (string, *Reply) {
	// Envoy joins repeated headers with a comma, which no bearer token holds. Other schemes have their own.
	if strings.IndexByte(value, ',') >= 0 && (name != authorization || namesBearer(value)) {
		return "", new(badRequest("credential_repeated", "Send exactly one "+name+" header, with one value."))
	}
	token := strings.Trim(value, " \t")
	if scheme, rest, _ := strings.Cut(token, " "); strings.EqualFold(scheme, "bearer") {
		token = strings.TrimLeft(rest, " ")
	} else if name == authorization {
		return "", nil
	}

	if len(token) > exchange.MaxTokenBytes {
		return "", new(badRequest("token_too_large", "The token is over 32 KiB."))
	}
	if !header.IsVisible(token) {
		return "", new(malformed("The token has a space, or a character that is not printable ASCII."))
	}
	return token, nil
}

// namesBearer reports whether any of the values that were joined into one starts with the Bearer scheme.
func namesBearer(joined string) bool {
	for value := range strings.SplitSeq(joined, ",") {
		if scheme, _, _ := strings.Cut(strings.Trim(value, " \t"), " "); strings.EqualFold(scheme, "bearer") {
			return true
		}
	}
	return false
}

// prove verifies token. The grant has only the verdict.
func prove(v *exchange.Verifier, token string, p *Patience) (exchange.Proof, Grant) {
	// A known key needs no wait, and so takes no place among the waiting.
	now, cancel := context.WithCancel(p.Context())
	cancel()
	proof, done, err := v.Prove(now, token)
	if !done {
		ctx, cancel := p.waitFor(0) // the times of exchanges say nothing of a key set
		defer cancel()
		proof, done, err = v.Prove(ctx, token)
	}

	switch {
	case !done:
		return proof, Grant{Outcome: Pending}
	case err != nil:
		return proof, deny(ProviderFailure(err))
	}
	return proof, Grant{Outcome: Allow}
}
