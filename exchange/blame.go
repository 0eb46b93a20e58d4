package exchange

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

const (
	tokenRefused  = "the token was refused"
	personMustAct = "the person must log in again, or consent"
	clientRefused = "the client was refused"
	cannotServe   = "it cannot serve the request now"
	bearerOnly    = "the client must use DPoP, which the bridge does not; stop requiring it of clientId"
)

// errorReply is a provider's refusal. Its description may echo a token, so it is only ever matched.
type errorReply struct {
	status            int
	code, description string
}

// verdict says whose fault a refusal is, and what mends it.
type verdict struct {
	class  Class
	fault  Fault
	reason string
}

// errorRule is a verdict on some replies. It goes by their description, or their code, or their status.
type errorRule struct {
	// description is how the provider's fixed error_description starts.
	description string
	code        string
	// status narrows a description. Alone, it matches only where the code is absent or unknown.
	status int

	verdict verdict
}

func (r errorRule) matches(reply errorReply) bool {
	switch {
	case r.description != "":
		return strings.HasPrefix(reply.description, r.description) && (r.status == 0 || r.status == reply.status)
	case r.code != "":
		return r.code == reply.code
	}
	return r.status == reply.status && standardCode(reply.code).class == ""
}

// errorRules are how one provider's errors depart from the standard.
type errorRules struct {
	// The first rule that matches applies.
	preset []errorRule
	// overrides are [Options.Errors].
	overrides map[string]Class
}

// ofOtherGrants returns the rules that hold for a login or a refresh too. A code can mean something
// else there, but a description cannot.
func (r errorRules) ofOtherGrants() errorRules {
	return errorRules{preset: slices.DeleteFunc(slices.Clone(r.preset), func(rule errorRule) bool { return rule.description == "" })}
}

// refusal returns the error for a reply.
func (r errorRules) refusal(reply errorReply) *Error {
	v, status := r.judge(reply), reply.status
	return &Error{
		Class: v.class, Fault: v.fault, Reason: v.reason, Status: status, Code: reply.code,
		Personal: v.class == Rejected && (aboutPerson(v) || r.overrides[reply.code] == Rejected),
		// Any other 5xx, even a bare 503, can come from a crash or a proxy after the work was done.
		Unspent: status >= 300 && status < 500 || status == http.StatusServiceUnavailable && reply.code != "",
	}
}

func (r errorRules) judge(reply errorReply) verdict {
	// Such a status outranks the code: Dex answers 500 invalid_request while its storage is down.
	// Not even an override holds it against the token.
	if isOutageStatus(reply.status) {
		if r.overrides[reply.code] == Misconfigured {
			return verdict{class: Misconfigured, reason: "the provider's errors setting counts this code as a wrong setting"}
		}
		return verdict{class: Unavailable, reason: cannotServe}
	}

	// Otherwise the code comes first, since providers disagree about statuses.
	v := cmp.Or(standardCode(reply.code), standardStatus(reply))
	if i := slices.IndexFunc(r.preset, func(rule errorRule) bool { return rule.matches(reply) }); i >= 0 {
		v = r.preset[i].verdict
	}
	if class := r.overrides[reply.code]; class != "" && class != v.class {
		return verdict{class: class, reason: "the provider's errors setting counts this code as " + string(class) + "; it usually means: " + v.reason}
	}
	return v
}

func isOutageStatus(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// standardCode reads the codes that mean the same at every provider that uses them, chiefly those of
// RFC 6749 section 5.2 and RFC 8693 section 2.2.2. It returns the zero verdict for any other.
func standardCode(code string) verdict {
	switch code {
	case "invalid_request", "invalid_grant", "invalid_token":
		return verdict{Rejected, "", tokenRefused}
	case "token_inactive", "token_expired", "expired_token", "token_claim": // some come with 401, which would blame the client
		return verdict{Rejected, "", tokenRefused}
	case "interaction_required", "login_required", "consent_required", "mfa_required", "insufficient_user_authentication":
		return verdict{Rejected, "", personMustAct}
	case "access_denied":
		return verdict{Rejected, fault.AccessDenied, tokenRefused}
	case "server_error", "temporarily_unavailable", "slow_down":
		return verdict{Unavailable, "", cannotServe}
	case "invalid_client":
		return verdict{Misconfigured, fault.ClientRefused, clientRefused}
	case "unauthorized_client":
		return verdict{Misconfigured, fault.ClientRefused, "the client was refused, or may not use this grant"}
	case "unsupported_grant_type", "request_not_supported":
		return verdict{Misconfigured, "", "check preset, and that the provider allows this grant for clientId"}
	case "invalid_target":
		return verdict{Misconfigured, "", "check exchange.audience and exchange.resource"}
	case "invalid_resource", "invalid_audience":
		return verdict{Misconfigured, "", "the provider knows no such API; check exchange.audience, exchange.resource and the route's scopes"}
	case "invalid_scope":
		return verdict{Misconfigured, fault.ScopeMissing, "check the route's scopes"}
	case "unsupported_token_type":
		return verdict{Misconfigured, "", "check exchange.subjectTokenType and exchange.requestedTokenType"}
	case "invalid_authorization_details":
		return verdict{Misconfigured, "", "check params.authorization_details"}
	case "invalid_dpop_proof", "use_dpop_nonce":
		return verdict{Misconfigured, fault.ProofRequired, bearerOnly}
	}
	return verdict{}
}

// standardStatus reads a reply whose code is absent or unknown.
func standardStatus(reply errorReply) verdict {
	switch status := reply.status; {
	case status == http.StatusUnauthorized:
		return verdict{Misconfigured, fault.ClientRefused, clientRefused}
	case status >= 300 && status < 400:
		return verdict{Misconfigured, "", "a redirect is never followed; set tokenEndpoint to the final address"}
	case reply.code != "" && (status == http.StatusBadRequest || status == http.StatusForbidden):
		return verdict{Rejected, "", tokenRefused}
	}
	return verdict{Unusable, "", "that is not an OAuth reply; check tokenEndpoint or issuer"}
}
