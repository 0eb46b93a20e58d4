package login

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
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
		return show("logout_confirm", page.Page{
			Title: "Log out?", Text: "This ends your session on " + v.HostName() + ".",
			Form: &page.Form{Label: "Log out", URL: authz.LogoutPath},
		})
	default:
		return authz.Reply{Status: http.StatusForbidden, Code: "logout_cross_site", Detail: "Another site tried to log you out, and nothing has changed.", Retry: home(logins[0])}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endpointTimeout)
	defer cancel()
	var ended []endedSession
	for _, l := range logins {
		credential := s.Credential(v, l)
		if credential == "" {
			continue
		}
		// The cookie stays if the store is down: without it the session could never be ended.
		last, err := endSession(ctx, s.cache, s.log, l.Provider, sessionKey(v, l, credential), v.ID())
		if err != nil {
			reply := storeUnavailable(err)
			reply.Detail, reply.Retry = "The logout could not be finished, so you may still be logged in. Try again in a moment.", authz.LogoutPath
			return reply
		}
		ended = append(ended, endedSession{l, last.IDToken})
	}

	reply := afterLogout(ctx, v, logins, ended)
	for _, e := range ended {
		reply = setCookie(reply, v, cookieName(v, sessionPrefix+loginID(e.login)), "", 0)
	}
	return reply
}

// endSession deletes a session, revokes its refresh token, and returns what it last held. If a refresh
// is under way, the replica that runs it revokes the token that it brings.
//
// The session is read and then swapped for nothing, as a swap can be repeated when its reply is lost.
func endSession(ctx context.Context, records recordStore, log *slog.Logger, provider tokenIssuer, key cache.Key, requestID string) (session, error) {
	for {
		record, done, err := records.Read(ctx, key, 0).Wait(ctx)
		switch {
		case !done:
			return session{}, ctx.Err()
		case errors.Is(err, cache.ErrNotFound):
			return session{}, nil
		case err != nil:
			return session{}, err
		}
		last, _ := decodeSession(record) // one that cannot be read is deleted all the same
		if err = records.Swap(ctx, key, record, cache.Record{}, 0); !errors.Is(err, cache.ErrConflict) {
			// Even after an error the session may be gone, and a second logout would find no token.
			revoke(ctx, log, provider, cmp.Or(last.RefreshToken, last.DroppedToken), requestID)
			return last, err
		}
	}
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
