package wiring

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (p *plan) forIstio() error {
	if len(p.ParentPorts) == 0 {
		p.ParentPorts = []string{"443"}
	}
	for _, pair := range p.ParentPorts {
		listener, pod, _ := strings.Cut(pair, ":")
		if pod = cmp.Or(pod, listener); !isPort(listener) || !isPort(pod) {
			return fmt.Errorf("--parent-port: %q is not PORT or PORT:POD_PORT", pair)
		}
		p.ListenerPorts, p.PodPorts = distinct(append(p.ListenerPorts, listener)), distinct(append(p.PodPorts, pod))
	}
	if err := p.forKubernetes(); err != nil {
		return err
	}
	if !p.MeshConfig && slices.ContainsFunc(p.HTTPRoutes, func(r httpRoute) bool { return r.PolicyHosts() == nil }) {
		p.warn("Istio cannot match a wildcard host with a port, so a policy covers every host of the Gateway; the bridge denies those that have no route")
	}
	return nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil && text[0] != '0'
}

// PolicyHosts returns the hosts of the route's policy, or nil for all. Istio compares the Host header with
// its port, and a pattern cannot be open at both ends, so a client could get round a wildcard host.
func (r httpRoute) PolicyHosts() (hosts []string) {
	for _, host := range r.Hosts {
		if strings.HasPrefix(host, "*") {
			return nil
		}
		hosts = append(hosts, host, host+":*")
	}
	return hosts
}

// PolicyName depends on the hosts if the policy is in the Gateway's namespace, where it would otherwise
// replace that of another team's application of the same name.
func (p *plan) PolicyName(r httpRoute) string {
	if p.ParentRef.Namespace == "" {
		return r.Name
	}
	return fmt.Sprintf("%s-%.4x", r.Name, sha256.Sum256([]byte(strings.Join(r.Hosts, " "))))
}
