package wiring

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// kubernetes is the part of a plan for a controller of Gateway API.
type kubernetes struct {
	Service, ParentRef objectName
	HTTPRoutes         []httpRoute
	// CheckHeaders are what Cilium shows an HTTP check.
	CheckHeaders []string
	// ListenerPorts are the ports of an Istio Gateway, and PodPorts those behind them.
	ListenerPorts, PodPorts []string
}

// objectName has no namespace for an object that is beside the route.
type objectName struct{ Namespace, Name string }

// String is the fields of a reference, in YAML.
func (n objectName) String() string {
	if n.Namespace == "" {
		return fmt.Sprintf("name: %q", n.Name)
	}
	return fmt.Sprintf("name: %q, namespace: %q", n.Name, n.Namespace)
}

func parseObjectName(key, text string) (objectName, error) {
	m := regexp.MustCompile(`^(?:([a-z0-9][-a-z0-9]*)/)?([a-z0-9][-.a-z0-9]*)$`).FindStringSubmatch(text)
	if m == nil {
		return objectName{}, fmt.Errorf("%s: %q is not NAME or NAMESPACE/NAME, in lower case", key, text)
	}
	return objectName{m[1], m[2]}, nil
}

func (p *plan) forKubernetes() error {
	var serviceErr, parentErr error
	p.Service, serviceErr = parseObjectName("--bridge", cmp.Or(p.Bridge, "authzbridge"))
	p.ParentRef, parentErr = parseObjectName("--parent", cmp.Or(p.Parent, "main"))
	if err := errors.Join(serviceErr, parentErr, p.locate("", cmp.Or(p.App, "orders:80")), p.refuseSockets()); err != nil {
		return err
	}
	if !regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`).MatchString(p.Backend.Host) {
		return fmt.Errorf("--app: %q is not a Service's name and port, such as orders:80", p.App)
	}
	if p.GRPCBackend == p.Backend {
		return errors.New("--app-grpc-port: a Service port has one appProtocol, so add a second port with kubernetes.io/h2c and name that")
	}
	return p.planHTTPRoutes()
}

func (p *plan) forCilium() error {
	if p.Mode != holdMode && p.Budget != defaultBudget {
		p.warn("check.budget is %s, but Cilium always gives a gRPC Check %s; remove it, or use --mode hold", p.Budget, defaultBudget)
	}
	p.CheckHeaders = []string{
		"authorization", "cookie", "accept", "origin", "referer", "sec-fetch-mode", "upgrade-insecure-requests", "content-type",
		"x-forwarded-for", "x-request-id", "x-requested-with", "traceparent", "access-control-request-method", "access-control-request-headers",
	}
	for _, name := range p.outline.Routes.ReadHeaders(p.Hosts...) {
		if len(p.CheckHeaders) <= maxListItems && !slices.Contains(p.CheckHeaders, name) {
			p.CheckHeaders = append(p.CheckHeaders, name)
		}
	}
	if p.Mode != grpcMode && (p.AppHTTP2 || p.AppGRPCPort != 0) {
		if err := p.listCopied(); err != nil {
			return err
		}
	}
	if p.Mode != grpcMode && (max(len(p.CheckHeaders), len(p.Copied)) > maxListItems || len(strings.Join(p.Copied, ",")) > maxListBytes) {
		return fmt.Errorf("routes: an HTTPRoute lists at most %d headers, in %d bytes; use fewer different names, or --mode grpc", maxListItems, maxListBytes)
	}
	return p.forKubernetes()
}
