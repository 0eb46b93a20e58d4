package authz

import (
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/authzbridge/authzbridge/authz/internal/cors"
	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/authz/internal/ticket"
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

// denialFor returns the reply for an error of the packages match, cors and ticket, or of a choice.
func denialFor(err error) Reply {
	switch {
	case errors.Is(err, match.ErrNoRoute):
		return forbidden("route_unknown", "No route is configured for this host, path and method.")
	case errors.Is(err, match.ErrBridgePath):
		return forbidden("bridge_route_missing", "The gateway must route /_bridge/ to the bridge's public port, without the authorization filter.")
	case errors.Is(err, match.ErrBadHost):
		return malformed("The host is not a valid name or address.")
	case errors.Is(err, match.ErrBadTarget):
		return malformed("The target must be a path and query, with no space, control character or fragment.")
	case errors.Is(err, match.ErrBadEscape):
		return malformed("The path has a bad percent-escape.")
	case errors.Is(err, match.ErrTargetTooLong):
		return Reply{Status: http.StatusRequestURITooLong, Code: "target_too_long", Detail: "The path and query are over 16 KiB."}
	case errors.Is(err, match.ErrDotSegment):
		return badRequest("path_ambiguous", "The path has a dot segment, which applications resolve in different ways.")
	case errors.Is(err, match.ErrAmbiguous):
		return badRequest("path_ambiguous", "The path belongs to another route once it is decoded and normalised.")
	case errors.Is(err, errUnknownIssuer):
		return tokenRejected(err.Error())
	case errors.Is(err, cors.ErrOrigin):
		return forbidden("origin_not_allowed", "This route does not accept requests from that origin.")
	case errors.Is(err, cors.ErrBadPreflight):
		return malformed("The preflight names an invalid method or header.")
	case errors.Is(err, ticket.ErrInvalid):
		return badRequest("ticket_invalid", "The ticket is missing or damaged. Send the original request again.")
	case errors.Is(err, ticket.ErrUnknownKey):
		return badRequest("ticket_key_unknown", "The ticket was not sealed with this replica's keys. Every replica needs the same keys.")
	}
	return internalError(err.Error())
}

func ticketMismatch() Reply {
	return badRequest("ticket_mismatch", "The ticket belongs to another host or credential. Send the original request again.")
}

func ticketExpired(original string) Reply {
	reply := badRequest("ticket_expired", "The ticket has expired. Send the original request again.")
	reply.Retry = original
	return reply
}

func bodyLost() Reply {
	return unavailable("body_lost", "The body was not sent again in full after the redirect. Send the original request again.")
}

func internalError(cause string) Reply {
	return unavailable("internal_error", "The bridge could not decide. Try again.").Because(cause)
}

func gatewayMisconfigured() Reply {
	return Reply{Status: http.StatusBadGateway, Code: "gateway_misconfigured", Detail: "The gateway's list of headers does not match the bridge's routes."}
}

func routeInvalid() Reply {
	return Reply{Status: http.StatusBadGateway, Code: "route_invalid", Detail: "The route for this request has a mistake, and is not in use. The bridge's log names it."}
}

func stillPending() Reply {
	return unavailable("exchange_pending", "The token is still being fetched. Send the request again.")
}

func overloaded() Reply {
	return unavailable("provider_overloaded", "Too many requests are waiting for the identity provider. Try again.")
}

func providerUnavailable() Reply {
	return unavailable("provider_unavailable", "The identity provider is down or slow. Try again.")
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
		reply = overloaded()
	case exchange.Misconfigured:
		reply = Reply{Status: http.StatusBadGateway, Code: "provider_misconfigured",
			Detail: "The identity provider and the bridge's settings disagree. The bridge's log names the setting."}
	case exchange.Internal:
		reply = internalError("")
	case exchange.Unusable:
		reply = Reply{Status: http.StatusBadGateway, Code: "provider_reply_unusable",
			Detail: "The identity provider's reply cannot be used. The bridge's log says why."}
	default:
		reply = providerUnavailable()
		reply.retryable, reply.notSent, reply.retryAfter = e.Class == exchange.Unavailable, e.NotSent(), e.RetryAfter
	}
	reply.failure = e
	return reply.Because(e.Error())
}
