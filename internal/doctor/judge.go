package doctor

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/fault"
	"github.com/authzbridge/authzbridge/readiness"
)

// diagnoseGate explains a gate that has not passed. lasting says that waiting will not help.
func diagnoseGate(gate readiness.Gate, code fault.Code, message string) (f Finding, lasting bool) {
	switch f, known := diagnoseFault(code, message); {
	case gate == readiness.Bootstrapped:
		return reloadNotApplied(message), true
	case gate == readiness.ListenersBound:
		return listenerDown(message), false
	case known:
		return f, code != fault.RedisHelloRefused // a Redis that restarts hangs up too
	case gate == readiness.Servable:
		return redisUnreachable(message), false
	}
	return providerUnreachable(message), false
}

// diagnoseFault explains a reason code. It reports false for one that it does not know.
func diagnoseFault(code fault.Code, detail string) (Finding, bool) {
	diagnose, known := map[fault.Code]func(string) Finding{
		fault.CertificateUntrusted: untrustedCA,
		fault.IssuerWrong:          issuerWrong,
		fault.ClientRefused:        clientRefused,
		fault.ClientUnknown:        clientUnknown,
		fault.ExchangeDisabled:     exchangeDisabled,
		fault.AudienceUnknown:      audienceUnknown,
		fault.AudienceUnavailable:  audienceUnavailable,
		fault.ClientNotInAudience:  clientNotInAudience,
		fault.ScopeMissing:         scopeMissing,
		fault.ConsentMissing:       consentMissing,
		fault.PersonUnknown:        personUnknown,
		fault.AccessDenied:         accessDenied,
		fault.ProofRequired:        proofRequired,
		fault.ActorRefused:         actorRefused,
		fault.AccessTokenMissing:   accessTokenMissing,
		fault.KeySetUnusable:       keySetUnusable,
		fault.KeyUnusable:          keyUnusable,
		fault.TokenInvalid:         tokenInvalid,
		fault.RedisRefused:         redisRefused,
		fault.RedisHelloRefused:    redisHangsUp,
		fault.RedisFull:            redisFull,
	}[code]
	if !known {
		return Finding{}, false
	}
	return diagnose(detail), true
}

func diagnoseProvider(err error) Finding {
	e, detail := exchange.AsError(err), err.Error()
	if f, known := diagnoseFault(e.Fault, detail); known {
		return f
	}
	switch {
	case e.Class == exchange.Internal:
		return internalError(detail)
	case e.Class == exchange.Unusable:
		return replyUnusable(detail)
	case e.Class == exchange.Rejected:
		return tokenRejected(detail)
	case e.Class != exchange.Misconfigured:
		return providerUnreachable(detail)
	}
	return settingRefused(detail)
}

func diagnoseConnection(err error) Finding {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return gatewayUntrusted(err.Error())
	}
	// net/http quotes a reply that it cannot parse, and an application's may hold its token.
	detail, _, _ := strings.Cut(err.Error(), ` "`)
	return gatewayUnreachable(detail)
}

// judgeAnonymous reads the answer to a request with no credential. route is zero if it is not known.
func judgeAnonymous(a answer, route authz.Route) Finding {
	switch {
	case a.gatewayDenial:
		return gatewayDenied(a.String())
	case a.code == "token_missing", a.code == "login_required":
		return passed("%s: the gateway asks the bridge", a)
	case a.code != "":
		return diagnoseDenial(a)
	case route.Public:
		return skipped(a.String() + ": route " + route.Name + " is public, so this shows nothing of Check")
	}
	return unguarded(a.String() + " to a request with no token, and not from the bridge")
}

// judgeSlowPath reads the answer to a request for the slow path with no ticket.
func judgeSlowPath(a answer) Finding {
	switch {
	case a.code == "ticket_invalid":
		return passed("reaches the bridge, with no filter")
	case a.code == "bridge_route_missing", a.code == "route_unknown", a.gatewayDenial:
		return slowPathChecked(a.String() + ": the request went to Check")
	case a.code != "", a.status >= http.StatusInternalServerError:
		return slowPathBackend(a.String())
	}
	return slowPathUnrouted(a.String() + ", and not from the bridge")
}

func judgeLastHop(a answer, onSlowPath bool) Finding {
	switch {
	case onSlowPath && (a.code == "" || a.code == "bridge_route_missing" || a.code == "not_found"):
		return judgeSlowPath(a)
	case a.gatewayDenial:
		return gatewayDenied(a.String())
	case a.code != "":
		return diagnoseDenial(a)
	case a.status == http.StatusUnauthorized, a.status == http.StatusForbidden:
		return applicationRefused(a.String())
	case a.status >= http.StatusInternalServerError:
		return applicationDown(a.String())
	}
	return passed("%s: the bridge let it through", a)
}

func diagnoseDenial(a answer) Finding { return diagnoseCode(a.code, a.String()) }

// diagnoseCode explains the code of a denial.
func diagnoseCode(code, detail string) Finding {
	diagnose := bridgeDenied
	switch code {
	case "ticket_key_unknown":
		diagnose = keysDiffer
	case "route_unknown":
		diagnose = routeUnknown
	case "token_rejected":
		diagnose = tokenRejected
	case "claim_missing":
		diagnose = claimMissing
	case "provider_unavailable", "provider_overloaded", "exchange_pending":
		diagnose = providerUnreachable
	case "provider_misconfigured":
		diagnose = settingRefused
	case "rule_denied":
		diagnose = ruleDenied
	case "route_invalid":
		diagnose = teamRoutesRefused
	}
	return diagnose(detail)
}
