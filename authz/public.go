package authz

import (
	"context"
	"net/http"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/authz/internal/telemetry"
)

// PublicHandler serves /_bridge/. The gateway routes that to it without the authorization filter.
// It never returns an access token or a refresh token.
func (a *Authorizer) PublicHandler() http.Handler { return http.HandlerFunc(a.servePublic) }

// servePublic routes by hand, as a ServeMux would answer odd paths with redirects of its own.
func (a *Authorizer) servePublic(w http.ResponseWriter, req *http.Request) {
	r := NewRequest(req)
	switch r.path() {
	case exchangePath:
		a.serveSlowPath(w, req, r)
	case backchannelPath:
		a.serveBackchannel(w, req, r)
	default:
		a.Answer(req.Context(), r, Waiting{protocol: telemetry.Endpoint, decide: serveEndpoint}).Respond(w)
	}
}

// serveEndpoint serves the resource metadata, and the paths of logins.
func serveEndpoint(ctx context.Context, s *snapshot, r *Request) Decision {
	site, err := s.Routes.sites.Find(r.Host)
	if err != nil || match.CheckTarget(r.Target) != nil {
		return Decision{Reply: notFound()}
	}
	if reply, ok := s.metadata(site, r, bridgeMetadataPath); ok {
		return Decision{Reply: reply}
	}
	if logins := site.logins(); len(logins) > 0 {
		switch r.path() {
		case loginPath:
			return s.serveLogin(ctx, site, r)
		case sessionPath:
			return Decision{Reply: s.serveSession(ctx, logins, r)}
		case CallbackPath:
			return Decision{Reply: s.sessions.Callback(ctx, s.visit(r), logins)}
		case LogoutPath:
			return Decision{Reply: s.sessions.Logout(ctx, s.visit(r), logins)}
		}
	}
	return Decision{Reply: notFound()}
}
