package idp

import (
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// APIToken returns a service account's token, with no expiry. Once exchanged, its "sub" is account.
func (f *Fake) APIToken(account string) string { return f.APITokenWith(account, nil) }

// APITokenWith is APIToken with claims added or replaced, such as "expiry" or "label".
func (f *Fake) APITokenWith(account string, extra jwt.MapClaims) string {
	payload := jwt.MapClaims{"account_id": account, "token_id": account, "label": "rig", "expiry": nil, "purpose": "readonly"}
	maps.Copy(payload, extra)
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, payload)
	token.Header = map[string]any{"alg": "HS256", "kid": "server-private"}
	signed, _ := token.SignedString(f.secret) // the key fits the method
	return signed
}

// CompactToken returns the short form of an API token, whose payload is 16 bytes and not JSON.
func (f *Fake) CompactToken(account string) string {
	encode := base64.RawURLEncoding.EncodeToString
	unsigned := encode([]byte(`{"alg":"HS256","kid":"server-private"}`)) + "." + encode([]byte(rand.Text()[:16]))
	signature, _ := jwt.SigningMethodHS256.Sign(unsigned, f.secret) // the key fits the method
	token := unsigned + "." + encode(signature)
	f.locked(func() { f.compact[token] = account })
	return token
}

// JWT returns payload signed with the key that the fake publishes, with "iss" and "exp" added where
// it lacks them. Kanidm would refuse to exchange such a token, but as other providers do, the fake takes it.
func (f *Fake) JWT(payload jwt.MapClaims) string { return f.sign(f.key, "JWT", payload) }

// LogoutToken returns a good one for the fake's person, but for changes. A nil value removes a claim.
func (f *Fake) LogoutToken(changes jwt.MapClaims) string {
	payload := jwt.MapClaims{
		"aud": ClientID, "sub": User, "iat": time.Now().Unix(), "jti": rand.Text(),
		"events": jwt.MapClaims{"http://schemas.openid.net/event/backchannel-logout": struct{}{}},
	}
	maps.Copy(payload, changes)
	for name, value := range changes {
		if value == nil {
			delete(payload, name)
		}
	}
	return f.JWT(payload)
}

// TypedJWT is JWT with another "typ".
func (f *Fake) TypedJWT(kind string, payload jwt.MapClaims) string {
	return f.sign(f.key, kind, payload)
}

func (f *Fake) sign(key *ecdsa.PrivateKey, kind string, payload jwt.MapClaims) string {
	for name, value := range (jwt.MapClaims{"iss": f.Issuer(), "exp": time.Now().Add(time.Hour).Unix()}) {
		if _, ok := payload[name]; !ok {
			payload[name] = value
		}
	}
	token := jwt.NewWithClaims(jwt.SigningMethodES256, payload)
	token.Header["kid"], token.Header["typ"] = "signing", kind
	signed, _ := token.SignedString(key) // the key fits the method
	return signed
}

// account returns whose token subject is, or "" if it is no good.
func (f *Fake) account(subject string) (account string) {
	if f.locked(func() { account = f.compact[subject] }); account != "" {
		return account
	}
	payload := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(subject, payload, func(t *jwt.Token) (any, error) {
		if t.Method == jwt.SigningMethodHS256 {
			return f.secret, nil
		}
		return f.key.Public(), nil
	})
	if expiry, ok := payload["expiry"].(float64); err != nil || ok && int64(expiry) <= time.Now().Unix() {
		return ""
	}
	if account, ok := payload["account_id"].(string); ok {
		return account
	}
	account, _ = payload.GetSubject()
	return account
}

type tokenReply struct {
	AccessToken     string `json:"access_token"`
	TokenType       string `json:"token_type"`
	IssuedTokenType string `json:"issued_token_type,omitempty"`
	ExpiresIn       int    `json:"expires_in"`
	RefreshToken    string `json:"refresh_token"`
	IDToken         string `json:"id_token,omitempty"`
	Scope           string `json:"scope"`
}

func (f *Fake) issue(w http.ResponseWriter, opts Options, account string, reply tokenReply) {
	// "exp" has whole seconds, and is rounded up so that expires_in decides a short lifetime.
	payload := jwt.MapClaims{"sub": account, "aud": ClientID, "scope": reply.Scope, "jti": rand.Text(), "exp": time.Now().Add(opts.Lifetime).Unix() + 1}
	maps.Copy(payload, opts.AccessClaims)
	if opts.Padding > 0 {
		payload["padding"] = strings.Repeat("x", opts.Padding*3/4)
	}
	reply.AccessToken, reply.TokenType, reply.ExpiresIn = f.sign(f.key, "at+jwt", payload), "Bearer", int(opts.Lifetime.Seconds())
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}
