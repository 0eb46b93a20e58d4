// Package doctor follows a request's way from the configuration file to the application, and says
// where that breaks and what mends it.
//
// The caller's token goes to one route's provider and to the origin of the given URL, and nowhere else.
package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/app"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/spec"
	"github.com/authzbridge/authzbridge/internal/config/teams"
)

// Options say what to examine. Only ConfigPath and Timeout are required.
type Options struct {
	ConfigPath string
	// URL is an address behind the gateway, and Host replaces its host in the request and in TLS.
	URL  *url.URL
	Host string
	// Admin is a running bridge's admin listener. The default is the file's listen.admin.
	Admin *url.URL
	// Roots are trusted for URL and Admin. The default is the system's.
	Roots *x509.CertPool

	Token string
	// Route is where Token is exchanged. The default is the route of URL, or the only one with an exchange.
	Route string

	// Timeout bounds each step.
	Timeout time.Duration
	// Progress is shown each step as it goes.
	Progress *Printer
}

type doctor struct {
	Options
	checklist
	cfg *config.Config // nil if the file does not load
	// routes are those of cfg.Authz, which has the teams' too.
	routes []authz.Route
}

// Run makes every check that opts allow. An error means that they cannot be followed; what is wrong
// with the system is in the report.
func Run(ctx context.Context, opts Options) (Report, error) {
	d := &doctor{Options: opts, checklist: checklist{printer: opts.Progress, timeout: opts.Timeout, secret: opts.Token}}
	d.step(ctx, "Configuration", opts.ConfigPath, d.load)
	route, err := d.exchangeRoute()
	if err != nil {
		return Report{}, err
	}

	if !d.checkRunningGates(ctx) && d.cfg != nil {
		d.checkOwnGates(ctx)
	}
	if d.cfg != nil {
		d.checkLogins(ctx)
		d.checkEviction(ctx)
		d.checkExchange(ctx, route)
	}
	d.checkGateway(ctx)
	return d.report(), nil
}

func (d *doctor) load(ctx context.Context, _ waitFunc) Finding {
	cfg, _, err := config.Load(d.ConfigPath, nil)
	if err != nil {
		return configInvalid(err.Error())
	}
	var doubts, problems []string
	for _, warning := range cfg.Warnings {
		doubts = append(doubts, warning.In(d.ConfigPath))
	}
	objects, err := app.ListObjects(ctx, cfg.Routing)
	if err != nil {
		doubts = append(doubts, "the BridgeRoutes are left out: "+err.Error())
	}
	var reports []teams.Report
	if cfg.Authz.Routes, reports, err = app.JoinTeams(cfg.Routing, objects); err != nil {
		return configInvalid(err.Error())
	}
	d.cfg, d.routes = cfg, cfg.Authz.Routes.Routes()

	for _, report := range reports {
		if report.Problem != nil {
			problems = append(problems, report.Source+" is refused:\n"+spec.Brief(report.Problem))
		} else {
			doubts = append(doubts, spec.Brief(report.Warnings))
		}
	}
	switch {
	case len(problems) > 0:
		return teamRoutesRefused(listed(problems))
	case len(doubts) > 0:
		return configDoubtful(strings.Join(doubts, "\n"))
	}
	return passed("providers: %d, routes: %d", len(d.cfg.Providers), len(d.routes))
}

// exchangeRoute never tries each route in turn, which would show one provider's token to another.
// It returns nil if there is nothing to exchange or validate.
func (d *doctor) exchangeRoute() (*authz.Route, error) {
	if d.cfg == nil {
		return nil, nil
	}
	routes := slices.DeleteFunc(slices.Clone(d.routes), func(r authz.Route) bool { return r.Exchange == nil && r.Verifier == nil })
	switch {
	case d.Route != "":
		if route := named(routes, d.Route); route != nil {
			return route, nil
		}
		return nil, fmt.Errorf("--route: no route with an exchange is called %q", d.Route)
	case d.URL != nil:
		return named(routes, d.routeOfURL().Name), nil
	case d.Token == "" || len(routes) == 0:
		return nil, nil
	case len(routes) > 1:
		return nil, errors.New("several routes have an exchange; say which the token is for with --route or --url")
	}
	return &routes[0], nil
}

// routeOfURL returns the zero route if the file has none for the URL.
func (d *doctor) routeOfURL() authz.Route {
	if d.cfg != nil {
		if route := named(d.routes, d.cfg.Authz.Routes.RouteOfToken(http.MethodGet, d.host(), pathOf(d.URL), d.Token)); route != nil {
			return *route
		}
	}
	return authz.Route{}
}

func named(routes []authz.Route, name string) *authz.Route {
	if i := slices.IndexFunc(routes, func(r authz.Route) bool { return r.Name == name }); i >= 0 {
		return &routes[i]
	}
	return nil
}
