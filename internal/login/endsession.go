package login

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/base/page"
)

// endedSession is a session that a logout has ended. idToken is empty if it had expired already.
type endedSession struct {
	login   *authz.Login
	idToken string
}

// afterLogout sends the browser on: to end the provider's session too if it can (OpenID Connect
// RP-Initiated Logout), or else to the login's PostLogoutURL, or else to a page that says it is done.
func afterLogout(ctx context.Context, v authz.Visit, logins []*authz.Login, ended []endedSession) authz.Reply {
	l := logins[0]
	if len(ended) > 0 {
		l = ended[0].login
	}
	done := page.Page{Title: "Logged out", Text: "Your session on " + v.HostName() + " has ended.", Links: []page.Link{{Label: "Log in again", URL: home(l)}}}
	// A script could not follow the way to the provider, and must not be given the ID token.
	if v.Header["sec-fetch-mode"] != "" && !v.IsNavigation() {
		return show("logout_done", done)
	}

	for _, e := range ended {
		meta, err := e.login.Provider.Metadata(ctx)
		if err != nil || meta.EndSessionEndpoint == "" {
			continue
		}
		params := url.Values{"client_id": {e.login.Provider.ClientID()}}
		if address := postLogoutURL(v, e.login); address != "" {
			params.Set("post_logout_redirect_uri", address)
		}
		if e.idToken == "" {
			return seeOther(done, withQuery(meta.EndSessionEndpoint, params))
		}
		// The hint goes in a form, since a URL would leave the token in histories and logs.
		params.Set("id_token_hint", e.idToken)
		return show("logout_done", page.Page{
			Title: "Logging out", Text: done.Text + " The last step is to log out at your identity provider.",
			Form: &page.Form{Label: "Finish logging out", URL: meta.EndSessionEndpoint, Fields: params, Automatic: true},
		})
	}
	if address := postLogoutURL(v, l); address != "" {
		return seeOther(done, address)
	}
	return show("logout_done", done)
}

func postLogoutURL(v authz.Visit, l *authz.Login) string {
	if strings.HasPrefix(l.PostLogoutURL, "/") {
		return v.Origin() + l.PostLogoutURL
	}
	return l.PostLogoutURL
}

func seeOther(done page.Page, address string) authz.Reply {
	reply := show("logout_done", done).With("Location", address)
	reply.Status = http.StatusSeeOther
	return reply
}
