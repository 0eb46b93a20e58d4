package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
)

const (
	slowPath = "/_bridge/exchange"
	// maxHops is four rounds through the slow path and the request itself, which is all that Go's client allows.
	maxHops = 9
)

func (d *doctor) checkGateway(ctx context.Context) {
	if d.URL == nil {
		d.note(ctx, "Gateway", "URL", skipped("give one with --url"))
		return
	}
	route, reached, checkFails := d.routeOfURL(), false, false
	check := d.step(ctx, "Check", d.describe(d.URL), func(ctx context.Context, wait waitFunc) Finding {
		wait("the gateway to refuse a request with no token")
		a, err := d.get(ctx, d.URL, nil)
		if reached = err == nil; !reached {
			return diagnoseConnection(err)
		}
		checkFails = a.gatewayDenial
		return judgeAnonymous(a, route)
	})
	if !reached {
		return
	}

	// A warm token never takes the slow path, so the request below may not show that it is broken.
	probe := d.slowPathURL("")
	slow := d.step(ctx, "SlowPath", d.describe(probe), func(ctx context.Context, wait waitFunc) Finding {
		wait("the bridge to answer under /_bridge/")
		a, err := d.get(ctx, probe, nil)
		if err != nil {
			return diagnoseConnection(err)
		}
		return judgeSlowPath(a)
	})

	var ticket string
	switch {
	case d.Token == "":
		d.note(ctx, "Request", "token", skipped("give one with --token-file"))
	case check.Status != Passed:
		// Nothing shows that the token would be swapped before it reached the application.
		d.note(ctx, "Request", "token", skipped("not sent, as the bridge was not seen to guard this URL"))
	default:
		ticket = d.follow(ctx, route)
	}
	if slow.Status == Passed {
		d.checkKeys(ctx, ticket)
	}
	if d.cfg != nil && !checkFails {
		d.checkHosts(ctx)
	}
}

// follow sends the token as a client would, with a step for each hop. It returns a ticket, if it got one.
func (d *doctor) follow(ctx context.Context, route authz.Route) (ticket string) {
	header := http.Header{}
	header.Set(cmp.Or(route.CredentialHeader, "Authorization"), "Bearer "+d.Token)

	for hop, next := 1, d.URL; next != nil; hop++ {
		target := next
		next = nil
		d.step(ctx, fmt.Sprint("Hop ", hop), d.describe(target), func(ctx context.Context, wait waitFunc) Finding {
			if wait("Check, and then the application"); target.Path == slowPath {
				wait("the bridge to finish the exchange")
			}
			a, err := d.get(ctx, target, header)
			switch {
			case err != nil:
				return diagnoseConnection(err)
			case a.status/100 != 3 || !strings.HasPrefix(a.code, "exchange_"):
				return judgeLastHop(a, target.Path == slowPath)
			case hop == maxHops:
				return redirectLoop(a.String())
			}
			if next = d.within(a.location); next == nil {
				return redirectElsewhere(a.String())
			}
			if next.Path != slowPath {
				return passed("%s: back to the request", a)
			}
			ticket = next.Query().Get("t")
			return passed("%s: on to the slow path", a)
		})
	}
	return ticket
}

func (d *doctor) slowPathURL(ticket string) *url.URL {
	return &url.URL{Scheme: d.URL.Scheme, Host: d.URL.Host, Path: slowPath, RawQuery: url.Values{"t": {ticket}}.Encode()}
}
