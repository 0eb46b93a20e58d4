package idp

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Revoke has the fake refuse an account's tokens from now on.
func (f *Fake) Revoke(account string) { f.locked(func() { f.revoked[account] = true }) }

// ExchangesOf returns how many exchanges were begun for an account.
func (f *Fake) ExchangesOf(account string) (n int) {
	f.locked(func() { n = f.exchanges[account] })
	return n
}

func (f *Fake) exchange(w http.ResponseWriter, r *http.Request, opts Options) {
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	form := r.PostForm
	basicID, _, sentBasic := r.BasicAuth()
	if cmp.Or(basicID, form.Get("client_id")) != ClientID {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}

	account, code, delay := f.account(form.Get("subject_token")), "", opts.Warm
	scopes := strings.Fields(form.Get("scope"))
	f.locked(func() {
		switch {
		case sentBasic, form.Has("client_secret"), form.Has("actor_token"), len(scopes) == 0,
			form.Get("subject_token_type") != accessToken, cmp.Or(form.Get("requested_token_type"), accessToken) != accessToken,
			account == "", f.revoked[account]:
			code = "invalid_request"
		case cmp.Or(form.Get("audience"), ClientID) != ClientID:
			code = "invalid_target"
		case slices.ContainsFunc(scopes, func(s string) bool { return s != "read" && s != "write" && s != "openid" }):
			code = "access_denied"
		default:
			f.stats.Exchanges++
			if f.exchanges[account]++; f.exchanges[account] == 1 {
				delay = opts.Cold
			}
		}
	})

	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		return
	}
	if code != "" {
		Refuse(w, http.StatusBadRequest, code)
		return
	}
	f.issue(w, opts, account, tokenReply{IssuedTokenType: "AccessToken", RefreshToken: rand.Text(), Scope: form.Get("scope")})
}
