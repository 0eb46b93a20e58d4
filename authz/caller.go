package authz

import (
	"strings"

	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// Caller is who a request is from, by claims that the bridge has verified or got from the provider.
// Its fields are empty where that is not known.
type Caller struct {
	Issuer, Subject string
	// Actor is who acts for Subject: the "sub" of the claim "act" (RFC 8693 section 4.1).
	Actor string
}

// maxCallerBytes keeps a claim from swelling each line of a log. OpenID Connect allows "sub" 255.
const maxCallerBytes = 1024

// namesCallers reports whether anything needs a decision's Caller, for which every route must read claims.
func (s *snapshot) namesCallers() bool { return s.audits || s.Check.Metadata }

func callerOf(sources claims.Sources) Caller {
	text := func(set claims.Set, name string) string {
		value := set.Text(name)
		return strings.Clone(value[:min(len(value), maxCallerBytes)]) // it is kept, and the rest must not be
	}
	var c Caller
	for _, set := range sources {
		if c.Subject == "" && (c.Issuer == "" || set.Text("sub") != "") { // a subject means nothing under another issuer
			c.Issuer, c.Subject = text(set, "iss"), text(set, "sub")
		}
		if c.Actor == "" {
			c.Actor = text(claims.Parse(set["act"]), "sub")
		}
	}
	return c
}

// result describes a decision to the log, the metrics and Envoy.
func (d *Decision) result(r *Request) telemetry.Result {
	return telemetry.Result{
		Request: r, Host: r.Host, Method: r.Method, Route: d.Route, Caller: telemetry.Caller(d.caller),
		Allowed: d.Outcome == Allow, HadCredential: d.credential != "", Status: d.Reply.Status, Code: d.Reply.Code, Cause: d.Reply.Cause,
	}
}
