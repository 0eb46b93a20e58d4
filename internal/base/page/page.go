// Package page renders the few HTML pages that the bridge shows to people.
package page

import (
	"bytes"
	_ "embed" // for the template
	"html/template"
	"net/http"
	"net/url"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Parse(source))

// policy allows no script but the page's own, which submits an automatic form. The digest is that script's.
const policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; " +
	"script-src 'sha256-ePniVEkSivX/c7XWBGafqh8tSpiRrKiqYeqbG7N1TOE='"

// Page is a short message, and what a person can do next.
type Page struct {
	Title, Text     string
	Code, RequestID string
	// Links are the ways on, the likeliest first.
	Links []Link
	Form  *Form
}

// Link is a way on.
type Link struct{ Label, URL string }

// Form is a button that posts Fields to URL.
type Form struct {
	Label, URL string
	Fields     url.Values
	// Automatic has the browser post it at once. The button is then for one that runs no scripts.
	Automatic bool
}

// Render returns the page, and adds to header what it must be served with.
func (p Page) Render(header http.Header) []byte {
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	// The address of a page can hold a code or a ticket. "no-referrer" would blank a form's Origin.
	header.Set("Referrer-Policy", "strict-origin")

	var body bytes.Buffer
	_ = layout.Execute(&body, p) // the template is fixed, and a buffer cannot fail
	return body.Bytes()
}
