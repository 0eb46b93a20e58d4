package authz

import (
	"net/http"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/exchange"
)

func TestAChainsEntryEndsWithTheFirstOfItsTokensButAnAssertion(t *testing.T) {
	for grant, life := range map[exchange.GrantType]time.Duration{exchange.TokenExchange: 90 * time.Second, exchange.JWTBearer: 570 * time.Second} {
		route := protected(t, provider(t, http.StatusOK, `{"access_token":"between","expires_in":100}`))
		last, err := protected(t, provider(t, http.StatusOK, `{"access_token":"last","expires_in":600}`)).Exchange.Client().Target(exchange.Params{Grant: grant})
		must(t, err)
		route.Then = []*exchange.Target{last}
		a := newAuthorizer(t, Config{}, route)
		e := a.newExchangeJob(a.live.Load().Routes.routes[0], request("GET", "", ""), exchangeSubject{token: "s"}).refresh(t.Context(), false)
		if got := time.Until(e.Expires); string(e.Value) != "last" || got > life || got < life*7/10 {
			t.Errorf("%s: got %q for %s, want about %s", grant, e.Value, got, life)
		}
	}
}
