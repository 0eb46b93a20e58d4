package idp

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

// User is the "sub" of whoever logs in at the fake, which asks no questions.
const User = "user-1"

// grant is the query of the authorization request that a code was issued for.
type grant = url.Values

type session struct {
	scope   string
	current string // the one refresh token that is good; none once the session is destroyed
}

// EndSessions destroys every session, as an administrator might.
func (f *Fake) EndSessions() {
	f.locked(func() {
		for _, s := range f.sessions {
			s.current = ""
		}
	})
}

// RefreshTokens returns every refresh token that a login has been given.
func (f *Fake) RefreshTokens() (tokens []string) {
	f.locked(func() {
		for token := range f.sessions {
			tokens = append(tokens, token)
		}
	})
	return tokens
}

func (f *Fake) serveAuthorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Get("client_id") != ClientID || query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" {
		Refuse(w, http.StatusBadRequest, "invalid_request")
		return
	}
	if !allMapped(strings.Fields(query.Get("scope"))) {
		http.Error(w, "Access Denied", http.StatusForbidden) // Kanidm sends no callback
		return
	}
	code := rand.Text()
	var opts Options
	f.locked(func() {
		f.stats.Logins++
		f.codes[code], opts = query, f.opts
	})
	answer := url.Values{"code": {code}, "state": {query.Get("state")}}
	if opts.EditCallback != nil {
		opts.EditCallback(query, answer)
	}
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

// authenticated answers 401 unless the request has the client's secret.
func authenticated(w http.ResponseWriter, r *http.Request) bool {
	id, secret, _ := r.BasicAuth()
	if id == ClientID && secret == url.QueryEscape(ClientSecret) ||
		r.PostFormValue("client_id") == ClientID && r.PostFormValue("client_secret") == ClientSecret {
		return true
	}
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

func (f *Fake) redeem(w http.ResponseWriter, r *http.Request, opts Options) {
	if !authenticated(w, r) {
		return
	}
	var asked grant
	f.locked(func() {
		f.stats.Redemptions++
		asked = f.codes[r.PostForm.Get("code")]
		delete(f.codes, r.PostForm.Get("code"))
	})
	if asked == nil || asked.Get("redirect_uri") != r.PostForm.Get("redirect_uri") ||
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.PostForm.Get("code_verifier")) {
		Refuse(w, http.StatusBadRequest, "invalid_request")
		return
	}

	s := &session{scope: asked.Get("scope"), current: rand.Text()}
	reply := tokenReply{RefreshToken: s.current, Scope: s.scope, IDToken: f.idToken(opts, asked.Get("nonce"))}
	f.locked(func() { f.sessions[s.current] = s })
	f.issue(w, opts, User, reply)
}

// refresh rotates the token at once, whether or not the reply is ever read. Reuse destroys the session.
func (f *Fake) refresh(w http.ResponseWriter, r *http.Request, opts Options) {
	if !authenticated(w, r) {
		return
	}
	sent := r.PostForm.Get("refresh_token")
	var reply tokenReply
	f.locked(func() {
		switch s := f.sessions[sent]; {
		case s == nil || s.current == "":
		case s.current != sent:
			f.stats.Replays++
			s.current = ""
		default:
			f.stats.Refreshes++
			s.current = rand.Text()
			f.sessions[s.current] = s
			reply = tokenReply{RefreshToken: s.current, Scope: s.scope}
		}
	})
	if reply.RefreshToken == "" {
		Refuse(w, http.StatusBadRequest, "invalid_grant")
		return
	}
	time.Sleep(opts.Cold)
	reply.IDToken = f.idToken(opts, "")
	f.issue(w, opts, User, reply)
}

// describe returns the claims of an account's ID token. Kanidm names a group by its UUID and its SPN.
func describe(account string) jwt.MapClaims {
	return jwt.MapClaims{
		"sub": account, "aud": ClientID, "iat": time.Now().Unix(), "preferred_username": account + "@idm.test",
		"groups": []string{"00000000-0000-4000-8000-000000000001", "staff@idm.test"},
	}
}

func (f *Fake) idToken(opts Options, nonce string) string {
	payload := describe(User)
	payload["nonce"] = nonce
	if opts.EditIDToken != nil {
		opts.EditIDToken(payload)
	}
	if opts.SignIDToken != nil {
		return opts.SignIDToken(payload)
	}
	key := f.key
	if opts.ForgeIDToken {
		key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // the curve is supported
	}
	return f.sign(key, "JWT", payload)
}

func (f *Fake) serveRevoke(w http.ResponseWriter, r *http.Request) {
	if !authenticated(w, r) {
		return
	}
	f.locked(func() {
		if s := f.sessions[r.PostFormValue("token")]; s != nil {
			f.stats.Revocations++
			s.current = ""
		}
	})
}
