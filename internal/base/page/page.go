// Package page renders the few HTML pages that the bridge shows to people.
package page

import (
	"bytes"
	_ "embed" // for the template
	"html/template"
	"net/http"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Parse(source))

// Page is a short message with at most one thing to do next.
type Page struct {
	Title, Text     string
	Code, RequestID string
	// Action labels a link to Link, or else a button that posts to Post.
	Action, Link, Post string
}

// Render returns the page, and adds to header what it must be served with.
func (p Page) Render(header http.Header) []byte {
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	// The address of a page can hold a code or a ticket. "no-referrer" would blank a form's Origin.
	header.Set("Referrer-Policy", "strict-origin")

	var body bytes.Buffer
	_ = layout.Execute(&body, p) // the template is fixed, and a buffer cannot fail
	return body.Bytes()
}
