// Package wiring prints a gateway's side of a configuration, so that the two cannot drift apart.
//
// Options and the configuration's outline become a plan, which one template for each gateway prints.
package wiring

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/authzbridge/authzbridge/internal/config"
)

//go:embed templates
var templates embed.FS

// The modes say how a gateway asks the bridge.
const (
	grpcMode  = "grpc"
	holdMode  = "hold"
	mixedMode = "mixed"
)

// Options are the flags of `authzbridge wiring`. Only Gateway is required.
type Options struct {
	Gateway, Mode string
	// App is the application's HOST:PORT, and AppGRPCPort where it takes gRPC, if it does.
	App         string
	AppGRPCPort uint16
	// AppHTTP2 says that Cilium may speak HTTP/2 to App.
	AppHTTP2 bool
	// Bridge is the bridge's host, or its Service as [NAMESPACE/]NAME.
	Bridge string

	// Listen and Admin are the addresses of a gateway that runs from a file. Admin may be "off".
	Listen, Admin string
	// Outbound is where Envoy takes the application's own calls. Upstreams say where they go, as HOST=NAME:PORT.
	Outbound  string
	Upstreams []string

	// Parent is the Gateway object as [NAMESPACE/]NAME, and ParentPorts are its ports as PORT[:POD_PORT], for Istio.
	Parent      string
	ParentPorts []string
	// Hosts, if set, leaves out the configuration's other hosts.
	Hosts []string
	// MeshConfig prints Istio's extension provider in place of the manifests.
	MeshConfig bool

	// Command is how the output can be printed again.
	Command string
}

// gateway is what sets one gateway apart, besides its template.
type gateway struct {
	// modes has the default first.
	modes []string
	// complete fills in the rest of a plan.
	complete func(*plan) error
}

func gateways() map[string]gateway {
	all := []string{grpcMode, holdMode, mixedMode}
	return map[string]gateway{
		"cilium":        {all, (*plan).forCilium},
		"envoy-gateway": {[]string{grpcMode}, (*plan).forKubernetes},
		"istio":         {[]string{grpcMode}, (*plan).forIstio},
		"envoy":         {all, (*plan).forEnvoy},
		"traefik":       {[]string{holdMode}, (*plan).forTraefik},
		"caddy":         {[]string{holdMode}, (*plan).forForwardAuth},
		"nginx":         {[]string{holdMode}, (*plan).forForwardAuth},
	}
}

// Gateways returns the names that [Options.Gateway] takes.
func Gateways() []string { return slices.Sorted(maps.Keys(gateways())) }

// Render returns the gateway's file, and warnings for whoever is going to apply it.
func Render(outline *config.Outline, opts Options) (file []byte, warnings []string, err error) {
	g, known := gateways()[opts.Gateway]
	if !known {
		return nil, nil, fmt.Errorf("--gateway: use one of %s", strings.Join(Gateways(), ", "))
	}
	if opts.Mode = cmp.Or(opts.Mode, g.modes[0]); !slices.Contains(g.modes, opts.Mode) {
		return nil, nil, modeError(opts.Gateway, g.modes)
	}
	p := &plan{Options: opts, Budget: outline.Budget, outline: outline}
	if outline.Kubernetes != nil {
		p.warn("BridgeRoutes are not read, so any list of headers or CORS origins in the output lacks theirs; a gRPC Check needs no such list")
	}
	if err := errors.Join(p.refuseForeignFlags(), g.complete(p)); err != nil {
		return nil, nil, err
	}

	t, err := template.New("").Funcs(templateFuncs()).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, nil, err
	}
	name := opts.Gateway
	if opts.MeshConfig {
		name += "-mesh"
	}
	var text bytes.Buffer
	err = t.ExecuteTemplate(&text, name+".tmpl", p)
	return text.Bytes(), p.warnings, err
}

func modeError(gateway string, modes []string) error {
	message := fmt.Sprintf("--mode: %s takes %s", gateway, strings.Join(modes, ", "))
	if slices.Equal(modes, []string{grpcMode}) {
		message += " only; to hold requests there, set check.budget to 10s"
	}
	return errors.New(message)
}
