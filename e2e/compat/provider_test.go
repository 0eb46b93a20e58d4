package compat

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const (
	// Names in Redis and cookies depend on the issuer, so it cannot be a port that changes from run to
	// run. The bridge reaches this one through HTTP_PROXY, which is the provider itself.
	issuer = "http://id.invalid"

	acceptedToken, rejectedToken = "accepted-token", "rejected-token"
	claimsChallenge              = `{"acr":"mfa"}`

	// sampleLife is how long whatever is recorded stays good.
	sampleLife = 100 * 365 * 24 * time.Hour
)

// provider keeps no state between requests, so it can finish a login that began in another run.
// No two tokens that it issues are alike.
type provider struct {
	signer *idp.Fake

	mu sync.Mutex
	// forms are the requests for a token or a revocation, and refreshToken the last that was issued.
	forms        []url.Values
	refreshToken string
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		_ = json.NewEncoder(w).Encode(map[string]string{
			"issuer": issuer, "authorization_endpoint": issuer + "/authorize", "token_endpoint": issuer + "/token",
			"revocation_endpoint": issuer + "/revoke", "jwks_uri": p.signer.Issuer() + "/public_key.jwk",
		})
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = r.ParseForm() // the bridge sends a form
	p.forms = append(p.forms, r.PostForm)

	reply := map[string]string{"access_token": p.sign(jwt.MapClaims{})}
	code, _ := url.ParseQuery(r.PostForm.Get("code"))
	switch {
	case r.URL.Path == "/revoke", r.PostForm.Get("subject_token") == acceptedToken:
	case code.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.PostForm.Get("code_verifier")):
		p.refreshToken = rand.Text()
		reply["refresh_token"] = p.refreshToken
		reply["id_token"] = p.sign(jwt.MapClaims{"nonce": code.Get("nonce"), "email": "user@example.com"})
	default:
		w.WriteHeader(http.StatusBadRequest)
		reply = map[string]string{"error": "invalid_grant", "claims": claimsChallenge}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (p *provider) sign(claims jwt.MapClaims) string {
	claims["iss"], claims["aud"], claims["sub"] = issuer, "app", "user"
	claims["jti"], claims["exp"] = rand.Text(), time.Now().Add(sampleLife).Unix()
	return p.signer.JWT(claims)
}

// asked returns a field of each request that had it.
func (p *provider) asked(field string) (values []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, form := range p.forms {
		values = append(values, form[field]...)
	}
	return values
}

func (p *provider) lastRefreshToken() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshToken
}

// callbackFor returns where a provider would send the browser from an authorization URL. The code
// holds what is needed to redeem it.
func callbackFor(authorization *url.URL) string {
	query := authorization.Query()
	code := url.Values{"nonce": query["nonce"], "code_challenge": query["code_challenge"]}
	return "/_bridge/callback?" + url.Values{"state": query["state"], "code": {code.Encode()}}.Encode()
}
