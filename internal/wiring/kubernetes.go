package wiring

import (
	"cmp"
	"errors"
	"fmt"
	"math"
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
	// PolicyHosts are the hosts of Istio's policy. None means all.
	PolicyHosts []string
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
	for _, r := range p.outline.Routes.Routes() {
		if !slices.Contains(p.CheckHeaders, r.CredentialHeader) {
			p.CheckHeaders = append(p.CheckHeaders, r.CredentialHeader)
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

func (p *plan) forIstio() error {
	if len(p.ParentPorts) == 0 {
		p.ParentPorts = []uint{443}
	}
	if p.ParentPorts = slices.Compact(slices.Sorted(slices.Values(p.ParentPorts))); p.ParentPorts[0] == 0 || slices.Max(p.ParentPorts) > math.MaxUint16 {
		return errors.New("--parent-port: use ports from 1 to 65535")
	}
	if err := p.forKubernetes(); err != nil {
		return err
	}
	for _, route := range p.HTTPRoutes {
		// Istio compares the Host header with its port, which a client is free to add. A pattern cannot be
		// open at both ends, so a wildcard host could be got round.
		if len(route.Hosts) == 0 || slices.ContainsFunc(route.Hosts, func(host string) bool { return strings.HasPrefix(host, "*") }) {
			p.PolicyHosts = nil
			p.warn("Istio cannot match a wildcard host with a port, so the policy covers every host of the Gateway; the bridge denies those that have no route")
			return nil
		}
		if route.HasBridgeRule {
			for _, host := range route.Hosts {
				p.PolicyHosts = append(p.PolicyHosts, host, host+":*")
			}
		}
	}
	return nil
}
