package bench

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/cache"
	"github.com/authzbridge/authzbridge/internal/base/seal"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

// routeKind is a kind of route whose warm Check is held against the stock server.
type routeKind struct {
	name string
	// route is its keys, where $KEYS is the address of the callers' keys. settings are added to the file.
	route, settings string
	// sibling, if set, is the keys of a second route for the same host and prefix.
	sibling string
	// algorithm signs the caller's token. With none, the caller has a session.
	algorithm   jwt.SigningMethod
	revocations int
	limit       float64
}

const validates = `validate: {issuer: "https://id.example.com", jwksUrl: "$KEYS", audience: bridge, requiredClaims: {groups: staff}},
    claimHeaders: {X-User: sub, X-Email: email}, `

func (b *bench) validated(ctx context.Context) error {
	const route = validates + "exchange: {audience: orders}"
	return errors.Join(
		b.measureKind(ctx, routeKind{name: "validate, RS256", route: route, algorithm: jwt.SigningMethodRS256, limit: 1.0}),
		b.measureKind(ctx, routeKind{name: "validate, ES256", route: route, algorithm: jwt.SigningMethodES256, limit: 1.0}),
		b.measureKind(ctx, routeKind{
			name: "validate, two issuers", route: route, algorithm: jwt.SigningMethodRS256, limit: 1.0,
			sibling: strings.Replace(route, "id.example.com", "id.example.org", 1),
		}),
	)
}

func (b *bench) session(ctx context.Context) error {
	return b.measureKind(ctx, routeKind{name: "a session", route: "login: {}, claimHeaders: {X-User: sub}", limit: 1.0})
}

func (b *bench) everything(ctx context.Context) error {
	return b.measureKind(ctx, routeKind{
		name: "everything", algorithm: jwt.SigningMethodRS256, settings: "check: {metadata: true}", revocations: 10_000, limit: 1.1,
		route: validates + `allow: "'staff' in claims.groups && request.method == 'GET'", exchange: [{audience: partner}, {grant: jwt-bearer}]`,
	})
}

func (b *bench) measureKind(ctx context.Context, s routeKind) error {
	token, keys, err := signedToken(s.algorithm)
	if err != nil {
		return err
	}
	keyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(keys) }))
	defer keyServer.Close()
	host, prefix := routeOf(0)
	var routes strings.Builder
	for i, route := range []string{s.route, s.sibling} {
		if route != "" {
			fmt.Fprintf(&routes, "  - {name: r%d, hosts: [%s], pathPrefix: %s, %s}\n", i, host, prefix, strings.Replace(route, "$KEYS", keyServer.URL, 1))
		}
	}
	r, err := b.rig(rig.Options{Redis: true, Provider: idp.Options{Padding: tokenBytes / 2}, Config: fmt.Sprintf(`%s
publicScheme: http
providers: {idp: {issuer: "$ISSUER", clientId: app, clientSecret: %q}}
routes:
%s`, s.settings, idp.ClientSecret, &routes)})
	if err != nil {
		return err
	}
	defer r.Close()

	credential := http.Header{"Authorization": {"Bearer " + token}}
	if s.algorithm == nil {
		credential, err = logIn(r, host, prefix)
	} else {
		r.Provider.Set(func(o *idp.Options) { o.Intercept = issueJWT(r.Provider) })
	}
	if err := errors.Join(err, storeRevocations(ctx, r, int(float64(s.revocations)*b.Scale))); err != nil {
		return err
	}
	bridge, err := connect(r, r.Bridges()[0].Process, r.Bridges()[0].GRPC, 1)
	if err != nil {
		return err
	}
	stock, err := startStock(r)
	if err != nil {
		return err
	}
	bridge.credential, stock.credential = credential, credential
	return b.compare(ctx, r, contender{s.name, bridge, 1}, contender{"stock grpc-go", stock, 1}, s.limit)
}

// personsClaims are about as many as a provider puts in a token, which comes to about 800 bytes with RS256.
func personsClaims() jwt.MapClaims {
	return jwt.MapClaims{
		"iss": "https://id.example.com", "sub": "6cd55704-eb42-4697-b55e-59046efc7b46", "aud": "bridge", "sid": rand.Text(), "jti": rand.Text(),
		"iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(), "scope": "openid email orders.read",
		"email": "user@example.com", "groups": []string{"everyone", "finance", "staff"},
	}
}

func signedToken(algorithm jwt.SigningMethod) (token string, keys jose.JSONWebKeySet, err error) {
	var key crypto.Signer
	switch algorithm {
	case jwt.SigningMethodRS256:
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	case jwt.SigningMethodES256:
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if key == nil || err != nil {
		return "", keys, err
	}
	token, err = jwt.NewWithClaims(algorithm, personsClaims()).SignedString(key)
	return token, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}}, err
}

func issueJWT(signer *idp.Fake) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		payload := personsClaims()
		payload["padding"] = strings.Repeat("x", tokenBytes/5)
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":900}`, signer.JWT(payload))
		return true
	}
}

// logIn returns the Cookie header of a new session at host.
func logIn(r *rig.Rig, host, target string) (http.Header, error) {
	jar, _ := cookiejar.New(nil) // it fails only for bad options
	visit := func(host, target string) rig.Result {
		return r.Do(rig.Call{Host: host, Target: target, Jar: jar, NoFollow: true, Header: http.Header{"Sec-Fetch-Mode": {"navigate"}}})
	}
	callback, err := url.Parse(visit("", visit(host, target).Header.Get("Location")).Header.Get("Location"))
	if err != nil {
		return nil, err
	}
	done := visit(host, callback.RequestURI())
	for _, c := range (&http.Response{Header: done.Header}).Cookies() {
		if c.Value != "" {
			return http.Header{"Cookie": {c.Name + "=" + c.Value}}, nil
		}
	}
	return nil, fmt.Errorf("the login ended in %s", done)
}

// storeRevocations revokes so many other people.
func storeRevocations(ctx context.Context, r *rig.Rig, count int) error {
	client := redis.NewClient(&redis.Options{Addr: r.Redis.Address, ContextTimeoutEnabled: true})
	defer client.Close()
	c, err := cache.New(cache.Options{Keys: [][]byte{seal.NewKey()}, Redis: client, Transient: true})
	if err != nil {
		return err
	}
	for i := 0; i < count && err == nil; i++ {
		err = c.Revoke(ctx, cache.Revocation{Owner: cache.Owner{Subject: strconv.Itoa(i)}})
	}
	time.Sleep(cache.PurgeDelay)
	return errors.Join(err, c.Close(ctx))
}
