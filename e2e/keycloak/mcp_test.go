package keycloak_test

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

func (k *keycloak) testMCP(t *testing.T) {
	g := k.startGateway(t, rig.Options{Replicas: 3, Redis: true}, nil)
	tools := newToolServer()
	g.App.Override(func(w http.ResponseWriter, r *http.Request) bool {
		tools.ServeHTTP(w, r)
		return true
	})

	for name, initial := range map[string]oauth2.TokenSource{
		"with no token":                     nil,
		"with a token that lacks the scope": oauth2.StaticTokenSource(&oauth2.Token{AccessToken: g.personsTokens(t).AccessToken}),
	} {
		t.Run(name, func(t *testing.T) {
			var askedFor []string
			handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
				PreregisteredClient: &oauthex.ClientCredentials{ClientID: "assistant"}, RedirectURL: assistantCallback, InitialTokenSource: initial,
				AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
					query, _ := url.ParseQuery(args.URL) // only the first parameter is spoiled by the address before it
					askedFor = append(askedFor, query.Get("scope"))
					callback, err := g.submitLoginForm(args.URL)
					if err != nil {
						return nil, err
					}
					answer := callback.Query()
					return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
				},
			})
			harness.Must(t, err)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "assistant"}, nil).
				Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: g.URL() + "/mcp", OAuthHandler: handler}, nil)
			harness.Must(t, err)
			defer session.Close()

			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"})
			harness.Must(t, err)
			if text, ok := result.Content[0].(*mcp.TextContent); !ok || text.Text != username+" at orders" {
				t.Errorf("the tool answered %+v", result.Content[0])
			}
			if !slices.Equal(askedFor, []string{"tools"}) {
				t.Errorf("want one login for the scope tools, got logins for %q", askedFor)
			}
		})
	}
}

// newToolServer has one tool, which says whose token it was called with and for which audience.
func newToolServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "tools"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "whoami"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, struct{}, error) {
		token := claims.Of(strings.TrimPrefix(call.Extra.Header.Get("Authorization"), "Bearer "))
		answer := &mcp.TextContent{Text: token.Text("preferred_username") + " at " + token.Text("aud")}
		return &mcp.CallToolResult{Content: []mcp.Content{answer}}, struct{}{}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
