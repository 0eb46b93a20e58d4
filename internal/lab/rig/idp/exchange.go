package idp

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/base/claims"
)

// revocationGrace is how long after its "issued_at" Kanidm still exchanges a revoked token.
const revocationGrace = 5 * time.Minute

// allMapped reports whether the client's scope map has each of scopes.
func allMapped(scopes []string) bool {
	mapped := []string{"read", "write", "openid", "profile", "email", "groups"}
	return !slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(mapped, scope) })
}

// Revoke has the fake refuse an account's tokens from now on, once their grace is over.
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
			account == "", f.revoked[account] && time.Since(claims.Of(form.Get("subject_token")).Time("issued_at")) > revocationGrace:
			code = "invalid_request"
		case cmp.Or(form.Get("audience"), ClientID) != ClientID:
			code = "invalid_target"
		case !allMapped(scopes):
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
	reply := tokenReply{IssuedTokenType: "AccessToken", RefreshToken: rand.Text(), Scope: form.Get("scope")}
	if slices.Contains(scopes, "openid") {
		reply.IDToken = f.JWT(describe(account))
	}
	f.issue(w, opts, account, reply)
}
