package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/authzbridge/authzbridge/exchange"
)

// A client and a target are made once. Each caller's token is then exchanged for one minted for the target.
func Example() {
	provider := httptest.NewServer(http.HandlerFunc(tokenEndpoint))
	client, err := exchange.New("corp", exchange.Options{
		TokenEndpoint: provider.URL, // or Issuer, for discovery
		ClientID:      "bridge",
		ClientSecret:  exchange.Secret{Value: "secret"},
	})
	if err != nil {
		log.Fatal(err)
	}
	orders, err := client.Target(exchange.Params{Audience: []string{"orders"}, Scopes: []string{"read"}})
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close()

	const urgent = false // it takes its turn in the provider's queue
	for _, subject := range []string{"alice's token", "a revoked token"} {
		switch token, err := orders.Exchange(context.Background(), subject, urgent); {
		case err == nil:
			fmt.Println("issued:", token.AccessToken)
		case exchange.AsError(err).Class == exchange.Rejected:
			fmt.Println("the caller's fault:", err)
		default:
			fmt.Println("the provider's or the operator's fault:", err)
		}
	}
	// Output:
	// issued: token-for-orders
	// the caller's fault: the provider answered 400 invalid_grant: the token was refused
}

// tokenEndpoint stands in for an identity provider.
func tokenEndpoint(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("subject_token") != "alice's token" {
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		return
	}
	fmt.Fprintf(w, `{"access_token": "token-for-%s", "token_type": "Bearer", "expires_in": 300}`, r.PostFormValue("audience"))
}

func ExampleConfigError() {
	_, err := exchange.New("corp", exchange.Options{Issuer: "http://id.example.com"})

	var bad *exchange.ConfigError
	if errors.As(err, &bad) {
		fmt.Println("setting:", bad.Path)
		fmt.Println("problem:", bad.Message)
	}
	// Output:
	// setting: issuer
	// problem: would send tokens to "id.example.com" in clear text; use https, or set allowInsecureHttp: true
}
