package loadtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Gateway is a user's own gateway, with their own application behind it.
type Gateway struct {
	URL string
	// TokenFile has one bearer token on each line.
	TokenFile string
	// Headers are added to each request, and are written as "Name: value".
	Headers []string
	// Statuses are those with which the application answers. The default is any 2xx.
	Statuses []int
}

// Run sends load to the gateway. progress may be nil. No error quotes the URL, a header or a token.
func (g Gateway) Run(ctx context.Context, load Load, progress io.Writer) (*Report, error) {
	target, err := url.Parse(g.URL)
	if err != nil || target.Host == "" || target.User != nil || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("--url must be an http or https URL with no user name, such as https://api.example.com/orders")
	}
	if slices.ContainsFunc(g.Statuses, func(status int) bool { return status < 200 || status > 599 }) {
		return nil, errors.New("--expect-status takes statuses from 200 to 599")
	}
	load = load.or(defaultLoad())
	header, headerErr := parseHeaders(g.Headers)
	tokens, tokenErr := readTokens(g.TokenFile)
	if err := errors.Join(load.validate(), headerErr, tokenErr); err != nil {
		return nil, err
	}

	d := driver{
		load: load, client: newClient(load.Timeout, header, g.inspect), tokens: tokens, progress: progress,
		url: func(int) string { return g.URL },
	}
	report := d.run(ctx, time.Now())
	report.Name = target.Scheme + "://" + target.Host + target.EscapedPath()
	report.About = "Delivered means that the answer had the expected status and was not the bridge's. " +
		"Which token and body the application received cannot be seen from here."
	return report, nil
}

func (g Gateway) inspect(_ request, resp *http.Response, _ []byte) verdict {
	if slices.Contains(g.Statuses, resp.StatusCode) || len(g.Statuses) == 0 && resp.StatusCode/100 == 2 {
		return verdict{outcome: delivered}
	}
	return unexpectedStatus(resp)
}

func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf(`--header number %d must read "Name: value"`, i+1)
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return header, nil
}

func readTokens(path string) (*pool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		// Not the path, which may be a token that was given in its place.
		return nil, fmt.Errorf("--tokens must name a file with one token on each line: %w", errors.Unwrap(err))
	}
	var values []string
	seen := map[string]bool{}
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || seen[line] {
			continue
		}
		if strings.ContainsFunc(line, func(c rune) bool { return c <= ' ' || c > '~' }) {
			return nil, fmt.Errorf(`%s:%d: a line must hold one token, without "Bearer"`, path, i+1)
		}
		values, seen[line] = append(values, line), true
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("%s holds no token", path)
	}
	return &pool{keep: len(values), fresh: func(n int) *token {
		if n >= len(values) {
			return nil
		}
		return &token{value: values[n]}
	}}, nil
}
