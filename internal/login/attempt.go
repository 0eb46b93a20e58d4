package login

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
)

const (
	attemptVersion = 1
	attemptTTL     = 10 * time.Minute
	// A browser keeps 4 KB in a cookie, so an attempt with a long URL takes several.
	partBytes = 3500
	// maxAttemptBytes keeps abandoned attempts from growing the Cookie header past a proxy's limit, often 8 KiB.
	maxAttemptBytes = 3 << 10
)

// attempt is one login under way. It lives only in the browser that began it, sealed in cookies named
// after its state, so starting a login stores nothing and several tabs do not disturb each other.
type attempt struct {
	Login    string `json:"login"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Expires  int64  `json:"expires"`
	Streak   byte   `json:"streak,omitempty"`
	// Restarted says that the attempt replaces one that the provider let expire.
	Restarted bool `json:"restarted,omitempty"`

	// state starts with the time, so that states sort by age.
	state string
	// returnURL is stored after the JSON and not in it, as escaping could make it six times as long.
	returnURL string
}

// attemptContext binds a sealed attempt to its host and state.
func attemptContext(v authz.Visit, state string) []byte {
	return fmt.Appendf(nil, "%d %s %s", attemptVersion, v.HostName(), state)
}

// saveAttempt returns reply with a's cookies set, and those of the oldest attempts deleted if they
// leave no room.
func (s *Service) saveAttempt(reply authz.Reply, v authz.Visit, a attempt) authz.Reply {
	plain, _ := json.Marshal(a) // plain fields cannot fail
	plain = append(append(plain, '\n'), a.returnURL...)
	sealed := base64.RawURLEncoding.AppendEncode(nil, s.attempts.Seal([]byte{attemptVersion}, plain, nil, attemptContext(v, a.state)))

	var room attemptRoom
	room.take(len(partName(v, a.state, 0)) + len(sealed))
	held := attemptCookies(v)
	for _, state := range slices.Backward(slices.Sorted(maps.Keys(held))) {
		size := 0
		for name, value := range held[state] {
			size += len(name) + len(value)
		}
		if !room.take(size) {
			reply = forgetAttempt(reply, v, state)
		}
	}
	for i, part := range slices.Collect(slices.Chunk(sealed, partBytes)) {
		reply = setCookie(reply, v, partName(v, a.state, i), string(part), attemptTTL)
	}
	return reply
}

// attemptRoom shares maxAttemptBytes among a browser's attempts. One attempt may be larger than that,
// for a long URL. The others then keep a third of the room, so that it does not end every tab's login.
type attemptRoom struct {
	used     int
	hasLarge bool
}

// take reports whether an attempt of this size still fits.
func (r *attemptRoom) take(size int) bool {
	const besideLarge = maxAttemptBytes / 3
	if size > maxAttemptBytes {
		fits := !r.hasLarge && r.used <= besideLarge
		r.hasLarge = r.hasLarge || fits
		return fits
	}
	r.used += size
	return r.used <= besideLarge || !r.hasLarge && r.used <= maxAttemptBytes
}

// openAttempt returns the attempt with this state, if this browser began it, on this host, lately.
func (s *Service) openAttempt(v authz.Visit, state string) (attempt, bool) {
	parts := attemptCookies(v)[state]
	var text strings.Builder
	for i := range len(parts) {
		text.WriteString(parts[partName(v, state, i)])
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text.String())
	if err != nil || len(sealed) == 0 || sealed[0] != attemptVersion {
		return attempt{}, false
	}
	plain, err := s.attempts.Open(sealed[1:], nil, attemptContext(v, state))
	fields, returnURL, _ := bytes.Cut(plain, []byte{'\n'})
	a := attempt{state: state, returnURL: string(returnURL)}
	return a, cmp.Or(err, json.Unmarshal(fields, &a)) == nil && time.Now().Unix() <= a.Expires
}

func forgetAttempt(reply authz.Reply, v authz.Visit, state string) authz.Reply {
	for name := range attemptCookies(v)[state] {
		reply = setCookie(reply, v, name, "", 0)
	}
	return reply
}

func partName(v authz.Visit, state string, part int) string {
	return cookieName(v, attemptPrefix+state+"."+strconv.Itoa(part))
}

// attemptCookies returns the browser's attempt cookies by state, and then by name.
func attemptCookies(v authz.Visit) map[string]map[string]string {
	held := map[string]map[string]string{}
	for name, value := range cookies(v.Header["cookie"]) {
		if rest, ok := strings.CutPrefix(name, cookieName(v, attemptPrefix)); ok {
			state, _, _ := strings.Cut(rest, ".")
			if held[state] == nil {
				held[state] = map[string]string{}
			}
			held[state][name] = value
		}
	}
	return held
}
