package authz

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/authzbridge/authzbridge/authz/internal/match"
)

// A single-page application is often served by a public route, so no navigation of its own starts a
// login. These two paths let it start one, and ask who is logged in.
const (
	loginPath   = match.BridgePrefix + "/login"
	sessionPath = match.BridgePrefix + "/session"
)

// challengeWait is short, so that a provider that hangs does not hold up a person on their way elsewhere.
const challengeWait = 2 * time.Second

// serveLogin sends a browser on to the path in "next", by way of a login if it has no session.
func (s *snapshot) serveLogin(ctx context.Context, site *site, r *Request) Decision {
	if r.Method != http.MethodGet {
		return Decision{Reply: onlyMethod(http.MethodGet)}
	}
	_, rawQuery, _ := strings.Cut(r.Target, "?")
	query, err := url.ParseQuery(rawQuery)
	next, ok := localTarget(cmp.Or(query.Get("next"), site.home(), "/"))
	if err != nil || !ok || len(query["next"]) > 1 {
		return Decision{Reply: badRequest("login_next_invalid", "next must be one path on this site, such as /orders?page=2, and not under /_bridge/.")}
	}

	// The login is started as if the browser had asked for next itself.
	asked := r.withMode(cmp.Or(r.Header["sec-fetch-mode"], "navigate"))
	asked.Target = next
	l := site.logins()[0]
	if rt := site.pageAt(pathOf(next)); rt != nil && rt.Login != nil {
		l = rt.Login
	}
	if g := s.sessionOf(ctx, l, asked); g.Outcome != Allow {
		return Decision{Reply: g.Reply}
	}
	if reply, ok := s.loginForChallenge(ctx, site, l, asked); ok {
		return Decision{Reply: reply}
	}
	return Decision{Reply: Reply{Status: http.StatusFound, Code: "login_done", Detail: "You are logged in."}.With("Location", next)}
}

// loginForChallenge starts a new login if a route that shares l needs one, as for a claims challenge: an
// application asks for a login when its API answers 401. Any other refusal leaves the session alone.
func (s *snapshot) loginForChallenge(ctx context.Context, site *site, l *Login, r *Request) (Reply, bool) {
	p, credential := s.holdPatience(ctx, r, challengeWait), s.sessions.Credential(s.visit(r), l)
	p.otherRequest = true
	for _, rt := range site.routes {
		if rt.Login == nil || rt.Login.cacheScope != l.cacheScope || rt.Exchange == nil || rt.LendsOwnToken() {
			continue
		}
		g := s.applicationToken(rt, r, s.resolveSession(rt.Login, r, credential, "", p), p)
		if g.Reply.claimsChallenge() != "" {
			g = s.stepUp(rt, r, credential, g, p)
		}
		if g.Reply.Status == http.StatusFound {
			return g.Reply, true
		}
	}
	return Reply{}, false
}

// localTarget returns next as it can go in a Location header, if no browser could read it as another
// origin or as one of the bridge's paths. It never decodes: "/%2F" would become "//".
func localTarget(next string) (string, bool) {
	var escaped strings.Builder
	for _, c := range []byte(next) {
		if c == ' ' || c == '\\' || c > unicode.MaxASCII { // browsers take a backslash for a slash
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	target := escaped.String()
	decoded, err := url.PathUnescape(pathOf(target))
	climbs := slices.Contains(strings.Split(decoded, "/"), "..") // a browser may resolve ".." unlike path.Clean
	return target, err == nil && !climbs && match.CheckTarget(strings.ReplaceAll(target, "#", "?")) == nil &&
		!strings.HasPrefix(target, "//") && !match.UnderPrefix(path.Clean(decoded), match.BridgePrefix)
}

// pathOf drops a target's query and fragment.
func pathOf(target string) string { return target[:strings.IndexAny(target+"?", "?#")] }

// serveSession describes the person who is logged in. It has no CORS headers, so only this origin can read it.
func (s *snapshot) serveSession(ctx context.Context, logins []*Login, r *Request) Reply {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return onlyMethod(http.MethodGet)
	}
	var g Grant
	for _, l := range logins {
		// As a fetch, so that asking never starts a login.
		if g = s.sessionOf(ctx, l, r.withMode("cors")); g.Outcome == Allow {
			return Reply{Status: http.StatusOK, Code: "session", Body: describePerson(l, g)}.With("Content-Type", "application/json")
		}
		if g.Reply.Status != http.StatusUnauthorized {
			break
		}
	}
	return g.Reply
}

// describePerson gives only the claims that are known to be about the person, and those that the
// routes name. Some providers put tokens in others.
func describePerson(l *Login, session Grant) []byte {
	sources, shown := sessionDocuments(session).parse(), map[string]json.RawMessage{}
	for _, name := range slices.Concat(l.claims, strings.Fields(
		"iss sub name given_name family_name preferred_username email email_verified picture locale groups roles")) {
		if value := sources.Raw(name); value != nil {
			shown[name] = value
		}
	}
	body, _ := json.Marshal(shown) // each value was parsed as JSON
	return append(body, '\n')
}

// sessionOf resolves the browser's session, and waits for that as hold mode does.
func (s *snapshot) sessionOf(ctx context.Context, l *Login, r *Request) Grant {
	return s.resolveSession(l, r, s.sessions.Credential(s.visit(r), l), "", s.holdPatience(ctx, r, holdWait))
}

// withMode returns a copy of r with another Sec-Fetch-Mode.
func (r *Request) withMode(mode string) *Request {
	other := &Request{Method: r.Method, Host: r.Host, Target: r.Target, Header: maps.Clone(r.Header), Peer: r.Peer, id: r.ID()}
	other.Header["sec-fetch-mode"] = mode
	return other
}

func onlyMethod(method string) Reply {
	return Reply{Status: http.StatusMethodNotAllowed, Code: "method_not_allowed", Detail: "Use " + method + "."}.With("Allow", method)
}
