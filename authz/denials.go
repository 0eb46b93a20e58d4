package authz

import (
	"encoding/base64"
	"net/http"

	"github.com/authzbridge/authzbridge/exchange"
)

// The codes of this file are public contract, and docs/denials.md lists them.

func malformed(detail string) Reply {
	return Reply{Status: http.StatusBadRequest, Code: "request_malformed", Detail: detail}
}

func badRequest(code, detail string) Reply {
	return Reply{Status: http.StatusBadRequest, Code: code, Detail: detail}
}

func forbidden(code, detail string) Reply {
	return Reply{Status: http.StatusForbidden, Code: code, Detail: detail}
}

func unavailable(code, detail string) Reply {
	return Reply{Status: http.StatusServiceUnavailable, Code: code, Detail: detail}
}

func notFound() Reply {
	return Reply{Status: http.StatusNotFound, Code: "not_found", Detail: "The bridge has no such endpoint on this listener."}
}

func unknownRoute() Reply {
	return forbidden("route_unknown", "No route is configured for this host, path and method.")
}

func internalError(cause string) Reply {
	return unavailable("internal_error", "The bridge could not decide. Try again.").Because(cause)
}

func stillPending() Reply {
	return unavailable("exchange_pending", "The token is still being fetched. Send the request again.")
}

func tokenMissing() Reply {
	return Reply{Status: http.StatusUnauthorized, Code: "token_missing", Detail: "This route needs a bearer token."}
}

func tokenRejected(cause string) Reply {
	return Reply{Status: http.StatusUnauthorized, Code: "token_rejected", Detail: "The token was not accepted.", Cause: cause}.
		With("WWW-Authenticate", `Bearer error="invalid_token"`)
}

// ProviderFailure returns the denial for an error of an [exchange.Client].
func ProviderFailure(err error) Reply {
	e := exchange.AsError(err)
	var reply Reply
	switch e.Class {
	case exchange.Rejected:
		reply = tokenRejected("")
		if e.Challenge != "" {
			reply.Header.Set("WWW-Authenticate",
				`Bearer error="insufficient_claims", claims="`+base64.StdEncoding.EncodeToString([]byte(e.Challenge))+`"`)
		}
	case exchange.Overloaded:
		reply = unavailable("provider_overloaded", "Too many requests are waiting for the identity provider. Try again.")
	case exchange.Misconfigured:
		reply = Reply{Status: http.StatusBadGateway, Code: "provider_misconfigured",
			Detail: "The identity provider and the bridge's settings disagree. The bridge's log names the setting."}
	case exchange.Internal:
		reply = internalError("")
	case exchange.Unusable:
		reply = Reply{Status: http.StatusBadGateway, Code: "provider_reply_unusable",
			Detail: "The identity provider's reply cannot be used. The bridge's log says why."}
	default:
		reply = unavailable("provider_unavailable", "The identity provider is down or slow. Try again.")
	}
	return reply.Because(e.Error())
}
