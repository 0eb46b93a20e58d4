package main

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

func addLogin(r *rig.Rig) error {
	people, err := idp.NewZitadel(0, r.URL()+"/_bridge/callback")
	if err != nil {
		return err
	}
	r.OnClose(people.Stop)
	r.Config = fmt.Sprintf(config, people.Issuer, idp.ClientSecret)
	r.App.Override(serveWiki)
	people.Override(replaceDeadEnds(people, r.URL()+"/wiki"))
	return nil
}

func serveWiki(w http.ResponseWriter, r *http.Request) bool {
	if !strings.HasPrefix(r.URL.Path, "/wiki") {
		return false
	}
	text := fmt.Sprintf("This page was sent an Authorization header of %d bytes, and a Cookie header of %d.",
		len(r.Header.Get("Authorization")), len(r.Header.Get("Cookie")))
	return show(w, "You are logged in", text, "Log out", "/_bridge/logout")
}

// replaceDeadEnds answers for the two pages of the example provider that lead nowhere: the one after a
// logout, and a spent login form, which Back returns to.
func replaceDeadEnds(people *idp.Zitadel, wiki string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/logged-out":
			return show(w, "You are logged out", "Your sessions at the bridge and at the provider have ended.", "Log in again", wiki)
		case "/login/username":
			w.Header().Set("Cache-Control", "no-store") // so that Back asks again
			if !people.AwaitsLogin(r.Context(), cmp.Or(r.FormValue("authRequestID"), r.FormValue("id"))) {
				return show(w, "This login form has already been used", "The wiki will ask you to log in if it needs to.", "Go to the wiki", wiki)
			}
		}
		return false
	}
}

// layout reloads a page that the browser restores from memory, which no-store does not always prevent.
const layout = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>%[1]s</title><body onpageshow="if (event.persisted) location.reload()"
style="font-family: system-ui; max-width: 32rem; margin: 15vh auto; padding: 0 1.5rem">
<h1>%[1]s</h1><p>%[2]s<p><a href="%[4]s">%[3]s</a>`

// show answers with a page that has one link, and returns true. The page is not cached, or Back would
// claim a session that has ended.
func show(w http.ResponseWriter, title, text, label, url string) bool {
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintf(w, layout, html.EscapeString(title), html.EscapeString(text), html.EscapeString(label), html.EscapeString(url))
	return true
}
