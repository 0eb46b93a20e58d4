package login

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
)

const (
	// With hostPrefix, a browser lets no other host set the cookie, not even a sibling domain.
	hostPrefix    = "__Host-"
	sessionPrefix = "authzbridge-session-"
	attemptPrefix = "authzbridge-login-"

	cookieVersion = 1
)

// A session's cookie is base64url of its version, a secret, Issued (big-endian) and Streak. All of it goes
// into the session's key, so none of it can be altered.
const (
	cookieSecretSize = 32
	cookieSize       = 1 + cookieSecretSize + 8 + 1
)

// sessionCookie is what a session's cookie says.
type sessionCookie struct {
	Issued int64 // Unix seconds
	// Streak counts the logins in quick succession that led here, to stop a loop.
	Streak byte
}

func newSessionCookie(streak byte) string {
	raw := make([]byte, 1+cookieSecretSize, cookieSize)
	raw[0] = cookieVersion
	rand.Read(raw[1:])
	raw = append(binary.BigEndian.AppendUint64(raw, uint64(time.Now().Unix())), streak)
	return base64.RawURLEncoding.EncodeToString(raw)
}

func parseSessionCookie(value string) (sessionCookie, bool) {
	var buffer [cookieSize]byte
	raw, err := base64.RawURLEncoding.AppendDecode(buffer[:0], []byte(value))
	if err != nil || len(raw) != cookieSize || raw[0] != cookieVersion {
		return sessionCookie{}, false
	}
	return sessionCookie{Issued: int64(binary.BigEndian.Uint64(raw[1+cookieSecretSize:])), Streak: raw[cookieSize-1]}, true
}

// loginID tells the logins of one host apart.
func loginID(l *authz.Login) string {
	scope := l.Scope()
	return hex.EncodeToString(scope[:4])
}

// cookieName gives name its prefix, which browsers accept only over HTTPS.
func cookieName(v authz.Visit, name string) string {
	if v.Scheme == "https" {
		return hostPrefix + name
	}
	return name
}

// setCookie returns reply with a cookie set, or deleted if value is empty. name comes from cookieName.
func setCookie(reply authz.Reply, v authz.Visit, name, value string, life time.Duration) authz.Reply {
	c := http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: max(int(life.Seconds()), 1),
		HttpOnly: true, Secure: v.Scheme == "https", SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		c.MaxAge = -1
	}
	return reply.With("Set-Cookie", c.String())
}

// Credential returns the session cookie that v holds for l, or "".
func (*Service) Credential(v authz.Visit, l *authz.Login) string {
	wanted := cookieName(v, sessionPrefix+loginID(l))
	for name, value := range cookies(v.Header["cookie"]) {
		if name != wanted {
			continue
		}
		if _, ok := parseSessionCookie(value); ok {
			return value
		}
	}
	return ""
}

// StripCookies removes the bridge's cookies from header, and leaves the others byte for byte.
func (*Service) StripCookies(header string) string {
	if !strings.Contains(header, "authzbridge-") {
		return header
	}
	var kept strings.Builder
	stripped := false
	for separator, piece := range pieces(header) {
		name := strings.TrimPrefix(strings.TrimLeft(piece, " \t"), hostPrefix)
		switch {
		case strings.HasPrefix(name, sessionPrefix) || strings.HasPrefix(name, attemptPrefix):
			stripped = true
			continue
		case kept.Len() == 0:
			separator, piece = "", strings.TrimLeft(piece, " \t")
		case stripped:
			separator = ";"
		}
		kept.WriteString(separator + piece)
		stripped = false
	}
	return kept.String()
}

func cookies(header string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, piece := range pieces(header) {
			name, value, _ := strings.Cut(strings.Trim(piece, " \t"), "=")
			if !yield(name, value) {
				return
			}
		}
	}
}

// pieces splits a Cookie header, giving each piece with the separator before it. It splits at commas
// too, as Envoy joins repeated HTTP/1 Cookie lines with one.
func pieces(header string) iter.Seq2[string, string] {
	return func(yield func(separator, piece string) bool) {
		for separator := ""; ; {
			end := strings.IndexAny(header, ";,")
			if end < 0 {
				yield(separator, header)
				return
			}
			if !yield(separator, header[:end]) {
				return
			}
			separator, header = header[end:end+1], header[end+1:]
		}
	}
}
