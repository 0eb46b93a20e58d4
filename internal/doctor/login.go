package doctor

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
)

// checkLogins tries the client's credentials at each provider that people log in with. An exchange may
// not use them, and otherwise the first person to log in would find out.
func (d *doctor) checkLogins(ctx context.Context) {
	tried := map[*exchange.Client]bool{}
	for _, route := range d.routes {
		if route.Login == nil || tried[route.Login.Provider] {
			continue
		}
		provider := route.Login.Provider
		tried[provider] = true
		callback := url.URL{Scheme: d.cfg.Authz.WithDefaults().PublicScheme, Host: strings.Replace(route.Hosts[0], "*", "www", 1), Path: authz.CallbackPath}

		d.step(ctx, "Login", "provider "+provider.Name(), func(ctx context.Context, wait waitFunc) Finding {
			wait("provider " + provider.Name() + " to refuse a made-up code")
			_, err := provider.Grant(ctx, url.Values{
				"grant_type": {"authorization_code"}, "redirect_uri": {callback.String()},
				"code": {"authzbridge-doctor-" + rand.Text()}, "code_verifier": {rand.Text() + rand.Text()},
			})
			if err == nil {
				return replyUnusable("it issued a token for a made-up code")
			}
			if e := exchange.AsError(err); e.Class != exchange.Rejected && e.Code != "invalid_request" {
				return diagnoseProvider(err)
			}
			return passed("it refused a made-up code, and not the client")
		})
	}
}

// checkEviction matters only where there are sessions, since a token can be fetched again.
func (d *doctor) checkEviction(ctx context.Context) {
	if d.cfg.Redis == nil || !slices.ContainsFunc(d.routes, func(r authz.Route) bool { return r.Login != nil }) {
		return
	}
	d.step(ctx, "Sessions", d.cfg.Redis.String(), func(ctx context.Context, _ waitFunc) Finding {
		client := d.cfg.Redis.NewClient()
		defer client.Close()
		info := redis.NewInfoCmd(ctx, "info", "memory")
		_ = client.Process(ctx, info) // its error may quote a password, and the gate has named any fault of the connection
		switch policy := info.Item("Memory", "maxmemory_policy"); {
		case policy == "":
			return skipped("INFO does not say whether Redis evicts; see that maxmemory-policy is noeviction")
		case policy != "noeviction" && info.Item("Memory", "maxmemory") != "0":
			return redisEvicts("maxmemory-policy is " + policy)
		}
		return passed("Redis evicts nothing")
	})
}
