package authz

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// A provider posts a signed logout token here when a person's session ends (OpenID Connect Back-Channel
// Logout 1.0). Anyone can post, so the cheap checks come first, and Redis is asked only after all of them.
const (
	backchannelPath = match.BridgePrefix + "/backchannel-logout"
	logoutEvent     = "http://schemas.openid.net/event/backchannel-logout"

	maxLogoutBytes = 16 << 10
	// maxLogoutAge also bounds how long a token's jti has to be remembered.
	maxLogoutAge = 10 * time.Minute
	// logoutWait bounds each of the waits: for the body, for a key set and for Redis.
	logoutWait = 4 * time.Second
	// maxLogoutsWaiting bounds the logouts that wait for a key set, as any forged one can.
	maxLogoutsWaiting = 64
)

func (a *Authorizer) serveBackchannel(w http.ResponseWriter, req *http.Request, r *Request) {
	decide := func(ctx context.Context, s *snapshot, r *Request) Decision {
		if r.Method != http.MethodPost {
			return Decision{Reply: onlyMethod(http.MethodPost)}
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(logoutWait)) // a server may have none
		req.Body = http.MaxBytesReader(w, req.Body, maxLogoutBytes)
		if req.ParseForm() != nil || len(req.PostForm["logout_token"]) != 1 {
			return Decision{Reply: logoutInvalid("the body is not a form of at most 16 KiB with one logout_token")}
		}
		return s.logOut(ctx, req.PostForm.Get("logout_token"))
	}
	a.Answer(req.Context(), r, Waiting{protocol: telemetry.Endpoint, decide: decide}).Respond(w)
}

func (s *snapshot) logOut(ctx context.Context, token string) Decision {
	payload := claims.Of(token)
	if problem := logoutProblem(payload); problem != "" {
		return Decision{Reply: logoutInvalid(problem)}
	}
	v := s.Routes.logoutVerifier(payload)
	if v == nil {
		return Decision{Reply: logoutInvalid("its iss and aud are not those of any route's login")}
	}
	if err := s.verifyLogout(ctx, v, token); err != nil && exchange.AsError(err).Class == exchange.Rejected {
		return Decision{Reply: logoutInvalid(err.Error())}
	} else if err != nil {
		return Decision{Reply: ProviderFailure(err)}
	}

	// A provider does not send it again, so its hanging up must not stop this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutWait)
	defer cancel()
	d := Decision{caller: callerOf(claims.Sources{payload}), Reply: Reply{Status: http.StatusOK, Code: "logout_done", Detail: "The logout has taken effect."}}
	if err := s.cache.Revoke(ctx, cache.Revocation{Owner: ownerOf(payload), ID: payload.Text("jti")}); err != nil {
		d.Reply = Reply{
			Status: http.StatusServiceUnavailable, Code: "session_store_unavailable", Cause: err.Error(),
			Detail: "The logout holds on this replica, and will reach the others once Redis is back.",
		}
	}
	return d
}

// logoutProblem follows section 2.6 of the specification, but for what a verifier checks.
func logoutProblem(payload claims.Set) string {
	switch age := time.Since(payload.Time("iat")); {
	case payload == nil:
		return "it is not a signed JWT"
	case claims.Parse(claims.Parse(payload["events"])[logoutEvent]) == nil:
		return "its events claim has no back-channel logout"
	case payload["nonce"] != nil:
		return "it has a nonce, as only an ID token does"
	case payload.Text("sub") == "" && payload.Text("sid") == "":
		return "it has neither sub nor sid"
	case payload.Text("jti") == "":
		return "it has no jti"
	case age.Abs() > maxLogoutAge:
		return "its iat is absent, or over ten minutes from now"
	}
	return ""
}

// logoutVerifier returns that of the ID tokens of the login that payload claims to be for, or nil.
func (t *Table) logoutVerifier(payload claims.Set) *exchange.Verifier {
	issuer, audiences := issuerKey(payload.Text("iss")), payload.Values("aud")
	for _, l := range t.logins {
		if issuerKey(l.Provider.Issuer()) == issuer && slices.Contains(audiences, l.Provider.ClientID()) {
			return l.idTokens
		}
	}
	return nil
}

func (s *snapshot) verifyLogout(ctx context.Context, v *exchange.Verifier, token string) error {
	ctx, cancel := context.WithTimeout(ctx, logoutWait)
	defer cancel()
	defer s.logoutsWaiting.Add(-1)
	if s.logoutsWaiting.Add(1) > maxLogoutsWaiting {
		cancel() // the keys at hand still verify it
	}
	done, err := v.Verify(ctx, token)
	if !done {
		return errors.New("no key at hand verifies the logout token, and the key set has yet to be fetched again")
	}
	return err
}

func logoutInvalid(cause string) Reply {
	return badRequest("logout_token_invalid", "The logout token was refused, and nothing has changed.").Because(cause)
}
