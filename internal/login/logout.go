package login

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/page"
)

// revokeTimeout keeps a slow provider from holding up a logout that has already taken effect.
const revokeTimeout = 3 * time.Second

// Logout ends the browser's sessions on this host. A link from another site gets a page that asks
// for confirmation.
func (s *Service) Logout(ctx context.Context, v authz.Visit, logins []*authz.Login) authz.Reply {
	switch {
	case v.Method != http.MethodGet && v.Method != http.MethodPost:
		return methodNotAllowed("GET, POST")
	case askedByUser(v):
	case v.Method == http.MethodGet:
		return show("logout_confirm", page.Page{Title: "Log out?", Text: "This ends your session on " + v.HostName() + ".", Action: "Log out", Post: authz.LogoutPath})
	default:
		return authz.Reply{Status: http.StatusForbidden, Code: "logout_cross_site", Detail: "Another site cannot log you out.", Retry: "/"}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endpointTimeout)
	defer cancel()
	reply := show("logout_done", page.Page{Title: "Logged out", Text: "Your session on " + v.HostName() + " has ended.", Action: "Log in again", Link: "/"})
	for _, l := range logins {
		credential := s.Credential(v, l)
		if credential == "" {
			continue
		}
		// The cookie stays if the store is down: without it the session could never be ended.
		if err := s.endSession(ctx, l.Provider, sessionKey(v, l, credential), v.ID()); err != nil {
			return storeUnavailable(err)
		}

		reply = setCookie(reply, v, cookieName(v, sessionPrefix+loginID(l)), "", 0)
		// A script could not follow a redirect to the provider.
		if address := endSessionURL(ctx, l); address != "" && reply.Status == http.StatusOK && !isScript(v) {
			reply = reply.With("Location", address)
			reply.Status = http.StatusSeeOther
		}
	}
	return reply
}

// endSession deletes a session and revokes its refresh token. If a refresh is under way, the replica
// that runs it does the revoking, as only that one learns which token is current.
func (s *Service) endSession(ctx context.Context, provider tokenIssuer, key cache.Key, requestID string) error {
	record, err := s.cache.Take(ctx, key)
	if err != nil && !errors.Is(err, cache.ErrNotFound) {
		return err
	}
	if ended, err := decodeSession(record); err == nil && !ended.Spent {
		revoke(ctx, s.log, provider, ended.RefreshToken, requestID)
	}
	return nil
}

// askedByUser reports whether the user, or a page of this very origin, asked for the request.
func askedByUser(v authz.Visit) bool {
	if v.Header["sec-purpose"] != "" { // a prefetch
		return false
	}
	if site := v.Header["sec-fetch-site"]; site != "" {
		return site == "same-origin" || site == "none"
	}
	if origin := v.Header["origin"]; origin != "" {
		return strings.EqualFold(origin, v.Origin())
	}
	if referer := v.Header["referer"]; referer != "" {
		return strings.HasPrefix(strings.ToLower(referer), v.Origin()+"/")
	}
	// A browser always names the origin of a POST, but another site can make it GET with no trace.
	return v.Method == http.MethodPost
}

func isScript(v authz.Visit) bool { return v.Header["sec-fetch-mode"] != "" && !v.IsNavigation() }

// endSessionURL names the client and not the ID token, which would put a token in a URL.
func endSessionURL(ctx context.Context, l *authz.Login) string {
	meta, err := l.Provider.Metadata(ctx)
	if err != nil || meta.EndSessionEndpoint == "" {
		return ""
	}
	u, err := url.Parse(meta.EndSessionEndpoint)
	if err != nil {
		return ""
	}
	query := u.Query()
	query.Set("client_id", l.Provider.ClientID())
	u.RawQuery = query.Encode()
	return u.String()
}

func revoke(ctx context.Context, log *slog.Logger, provider tokenIssuer, refreshToken, requestID string) {
	if refreshToken == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, revokeTimeout)
	defer cancel()
	if err := provider.Revoke(ctx, refreshToken); err != nil {
		log.WarnContext(ctx, "revocation failed", "request_id", requestID, "provider", provider.Name(), "cause", err.Error())
	}
}

func show(code string, p page.Page) authz.Reply {
	header := http.Header{}
	return authz.Reply{Status: http.StatusOK, Code: code, Header: header, Body: p.Render(header)}
}
