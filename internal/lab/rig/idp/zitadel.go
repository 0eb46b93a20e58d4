package idp

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// The account that the example server comes with.
const (
	ZitadelUser     = "test-user@127.0.0.1"
	ZitadelPassword = "verysecure"
)

// Zitadel is a real OpenID provider and RFC 8693 server: zitadel/oidc with its example storage.
type Zitadel struct {
	Issuer string

	server   *http.Server
	store    zitadelStorage
	override atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	mu       sync.Mutex
	calls    map[string]int
}

// NewZitadel starts a provider whose client may log in with redirectURIs. Its access tokens are JWTs
// that last for lifetime, or else five minutes. It silences slog's default logger.
func NewZitadel(lifetime time.Duration, redirectURIs ...string) (*Zitadel, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	z := &Zitadel{Issuer: "http://" + listener.Addr().String(), calls: map[string]int{}}
	clients := map[string]*storage.Client{ClientID: storage.WebClient(ClientID, ClientSecret, redirectURIs...)}
	z.store = zitadelStorage{storage.NewStorageWithClients(storage.NewUserStore(z.Issuer), clients), cmp.Or(lifetime, 5*time.Minute)}
	handler := exampleop.SetupServer(z.Issuer, z.store, slog.New(slog.DiscardHandler), true)

	z.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		z.mu.Lock()
		z.calls[cmp.Or(r.PostFormValue("grant_type"), r.URL.Path)]++
		if r.PostFormValue("id_token_hint") != "" {
			z.calls["id_token_hint"]++
		}
		z.mu.Unlock()
		if handle := z.override.Load(); handle == nil || !(*handle)(w, r) {
			handler.ServeHTTP(w, r)
		}
	})}
	go z.server.Serve(listener) //nolint:errcheck // it ends with Stop
	return z, nil
}

// Stop closes the provider.
func (z *Zitadel) Stop() { z.server.Close() }

// Override has handle see each request first. It reports whether it has answered.
func (z *Zitadel) Override(handle func(http.ResponseWriter, *http.Request) bool) {
	z.override.Store(&handle)
}

// AwaitsLogin reports whether the authorization request with this ID can still be finished.
func (z *Zitadel) AwaitsLogin(ctx context.Context, id string) bool {
	_, err := z.store.AuthRequestByID(ctx, id)
	return err == nil
}

// Calls returns how many requests have come for a grant type, or else for a path. "id_token_hint"
// counts those that have one in a form.
func (z *Zitadel) Calls(what string) int {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.calls[what]
}

// ServiceToken returns a token of the example service account, whose "sub" is "sid1".
func (z *Zitadel) ServiceToken(ctx context.Context) (string, error) {
	config := clientcredentials.Config{
		ClientID: "sid1", ClientSecret: "verysecret", TokenURL: z.Issuer + "/oauth/token", AuthStyle: oauth2.AuthStyleInHeader,
	}
	token, err := config.Token(ctx)
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

type zitadelStorage struct {
	*storage.Storage
	lifetime time.Duration
}

// ValidateTokenExchangeRequest lifts the example's rule that only one user may exchange.
func (zitadelStorage) ValidateTokenExchangeRequest(context.Context, op.TokenExchangeRequest) error {
	return nil
}

func (s zitadelStorage) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	client, err := s.Storage.GetClientByClientID(ctx, id)
	return jwtClient{client}, err
}

func (s zitadelStorage) ClientCredentials(ctx context.Context, id, secret string) (op.Client, error) {
	client, err := s.Storage.ClientCredentials(ctx, id, secret)
	return jwtClient{client}, err
}

func (s zitadelStorage) CreateAccessToken(ctx context.Context, r op.TokenRequest) (string, time.Time, error) {
	id, _, err := s.Storage.CreateAccessToken(ctx, r)
	return id, time.Now().Add(s.lifetime), err
}

func (s zitadelStorage) CreateAccessAndRefreshTokens(ctx context.Context, r op.TokenRequest, current string) (string, string, time.Time, error) {
	id, refreshToken, _, err := s.Storage.CreateAccessAndRefreshTokens(ctx, r, current)
	return id, refreshToken, time.Now().Add(s.lifetime), err
}

type jwtClient struct{ op.Client }

func (jwtClient) AccessTokenType() op.AccessTokenType { return op.AccessTokenTypeJWT }
