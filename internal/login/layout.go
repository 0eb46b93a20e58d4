package login

import (
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/cache"
)

// Decoding a session's JSON costs more than all the rest of a Check, so a replica does it once for each
// revision of a session. It keeps the result without the tokens, which stay sealed between requests.
const (
	// layoutShare is the part of the cache's size that layouts may take besides: an eighth.
	layoutShare = 8
	layoutTTL   = 5 * time.Minute
	// layoutOverhead is roughly the size of a layout.
	layoutOverhead = 800
)

// layout is a decoded session less its secrets, and where each of those is in the JSON.
type layout struct {
	session
	secrets  [4]span
	userInfo span
}

type span struct{ start, length int }

func (s span) in(text string) string { return text[s.start : s.start+s.length] }

func (s *session) secrets() [4]*string {
	return [...]*string{&s.AccessToken, &s.RefreshToken, &s.IDToken, &s.DroppedToken}
}

// decode is decodeSession, and also sets the session's origin and revision. cookieSet is when its cookie was.
func (s *Service) decode(record cache.Record, cookieSet time.Time) (session, error) {
	defer clear(record.Value)
	revision, text := record.Revision(), string(record.Value)
	if known, found := s.layouts.Get(revision); found {
		return known.fill(text), nil
	}
	decoded, err := peekSession(record)
	if err != nil {
		return session{}, err
	}
	decoded.origin, decoded.revision = decoded.findOrigin(cookieSet), revision
	if made, ok := layoutOf(decoded, text); ok && revision != (cache.Revision{}) {
		s.layouts.Put(revision, made, layoutOverhead+32*len(decoded.Sought), layoutTTL)
	}
	return decoded, nil
}

// layoutOf reports false if JSON has escaped part of a secret, which then is nowhere in text.
func layoutOf(decoded session, text string) (_ *layout, ok bool) {
	made, ok := &layout{session: decoded}, true
	find := func(secret string) span {
		start := strings.Index(text, secret)
		ok = ok && start >= 0
		return span{start, len(secret)}
	}
	for i, secret := range made.session.secrets() {
		made.secrets[i], *secret = find(*secret), ""
	}
	made.userInfo, made.UserInfo = find(string(decoded.UserInfo)), nil
	return made, ok
}

func (l *layout) fill(text string) session {
	whole := l.session
	for i, secret := range whole.secrets() {
		*secret = l.secrets[i].in(text)
	}
	if l.userInfo.length > 0 {
		whole.UserInfo = []byte(l.userInfo.in(text))
	}
	return whole
}
