package authz

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/page"
)

// page is a denial as a person sees it: in their words, and with the ways on that can work.
func (d *Decision) page(routes *Table, r *Request) page.Page {
	shown := page.Page{Code: d.Reply.Code, RequestID: r.ID()}
	shown.Title, shown.Text = d.plainWords()

	// The slow path has made its ticket's target the request's own.
	here := ""
	if r.Method == http.MethodGet && match.CheckTarget(r.Target) == nil && !match.UnderPrefix(r.path(), match.BridgePrefix) {
		here = r.ReturnURL()
	}
	link := func(label, url string) { shown.Links = append(shown.Links, page.Link{Label: label, URL: url}) }
	accountRefused := d.isSession && slices.Contains([]string{"claim_missing", "rule_denied", "token_rejected"}, d.Reply.Code)
	switch status := d.Reply.Status; {
	case accountRefused:
		link("Log out, to use another account", LogoutPath)
	case d.Reply.Retry != "":
		link("Start again", d.Reply.Retry)
	case here != "" && (status >= http.StatusInternalServerError || status == http.StatusTooManyRequests):
		link("Try again", here)
	}
	if site, err := routes.sites.Find(r.Host); err == nil {
		home := site.home()
		rt := site.pageAt(home)
		if refusedThere := accountRefused && rt != nil && rt.Name == d.Route; !refusedThere && home != "" && home != here && home != d.Reply.Retry {
			link("Go to the start page", home)
		}
	}
	return shown
}

// plainWords replaces the details that are written for programmers and operators.
func (d *Decision) plainWords() (title, text string) {
	const tellThem = " Please tell the people who run this site."
	switch p := d.Reply; p.Code {
	case "login_required":
		return "You need to log in", p.Detail
	case "claim_missing":
		return "Access denied", "Your account does not have access to this page."
	case "rule_denied":
		return "Access denied", "You are not allowed to do this here."
	case "route_invalid":
		return "Something went wrong", "This part of the site is not set up correctly, and you did nothing wrong." + tellThem
	case "token_rejected":
		if d.isSession {
			return "Access denied", "You are logged in, but the identity provider does not let your account use this application."
		}
		return "Access denied", "The access token that came with this request was not accepted."
	case "token_missing":
		return "Access denied", "This address is for programs that have an access token. It cannot be opened in a browser."
	case "not_found", "route_unknown", "method_not_allowed":
		return "Page not found", "There is no page at this address."
	case "ticket_invalid", "ticket_expired", "ticket_mismatch", "login_next_invalid":
		return "This link does not work", "It is incomplete, has expired, or was meant for another visit."
	case "request_malformed", "path_ambiguous", "target_too_long":
		return "This address does not work", "The site cannot read the address, or something else that your browser sent."
	case "exchange_pending", "provider_unavailable", "provider_overloaded":
		return "Not available just now", "The identity provider is slow or down. Try again in a moment."
	case "body_lost":
		return "Not sent", "What you were sending did not arrive. Go back, and send it again."
	case "provider_misconfigured", "provider_reply_unusable", "claims_too_large", "bridge_route_missing", "ticket_key_unknown":
		return "Something went wrong", "Logging in is not set up correctly on this site, and you did nothing wrong." + tellThem
	}
	return cmp.Or(map[int]string{
		http.StatusForbidden: "Access denied", http.StatusServiceUnavailable: "Not available just now", http.StatusTooManyRequests: "Not available just now",
	}[d.Reply.Status], "Something went wrong"), d.Reply.Detail
}

// home returns the widest path that a person can open, or "" if the site is only for programs. A public
// route counts only at the root, as one elsewhere may serve no more than a health check.
func (s *site) home() string {
	if rt := s.pageAt("/"); rt != nil && rt.Public {
		return "/"
	}
	for _, l := range s.logins() {
		if len(l.paths) > 0 {
			return l.paths[0]
		}
	}
	return ""
}
