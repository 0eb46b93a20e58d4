package gateways

import (
	"slices"
	"strconv"
	"testing"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

// translation is what a controller would send to Envoy.
type translation struct {
	listeners []*listenerv3.Listener
	routes    []*routev3.RouteConfiguration
	clusters  []*clusterv3.Cluster
	// ports holds the Service port that each cluster leads to.
	ports map[string]uint32
}

// add keeps a resource if it is of a kind that is needed.
func (x *translation) add(t *testing.T, resource *anypb.Any) {
	message, err := resource.UnmarshalNew()
	harness.Must(t, err)
	switch m := message.(type) {
	case *listenerv3.Listener:
		x.listeners = append(x.listeners, m)
	case *routev3.RouteConfiguration:
		x.routes = append(x.routes, m)
	case *clusterv3.Cluster:
		x.clusters = append(x.clusters, m)
	case *endpointv3.ClusterLoadAssignment:
		x.ports[m.GetClusterName()] = m.GetEndpoints()[0].GetLbEndpoints()[0].GetEndpoint().GetAddress().GetSocketAddress().GetPortValue()
	}
}

// run starts Envoy on a translation. It changes the listener's address, and supplies what Envoy would
// fetch later: each route table as it was translated, the endpoints, and the certificate.
func (c *cluster) run(t *testing.T, x translation) {
	if len(x.listeners) != 1 {
		t.Fatalf("the translation has %d listeners, want 1", len(x.listeners))
	}
	listener := x.listeners[0]
	listener.Address, listener.AdditionalAddresses = loopback(t, c.Address), nil
	for _, chain := range listener.GetFilterChains() {
		edit(t, chain.GetFilters()[0].GetTypedConfig(), func(manager *hcmv3.HttpConnectionManager) {
			i := slices.IndexFunc(x.routes, func(r *routev3.RouteConfiguration) bool { return r.GetName() == manager.GetRds().GetRouteConfigName() })
			manager.RouteSpecifier = &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: x.routes[i]}
		})
		if chain.GetTransportSocket() == nil {
			continue
		}
		edit(t, chain.GetTransportSocket().GetTypedConfig(), func(context *tlsv3.DownstreamTlsContext) {
			common := context.GetCommonTlsContext()
			common.TlsCertificateSdsSecretConfigs = nil
			common.TlsCertificates = []*tlsv3.TlsCertificate{{CertificateChain: fileSource(c.cert.CertFile), PrivateKey: fileSource(c.cert.KeyFile)}}
		})
	}
	for _, upstream := range x.clusters {
		endpoint := &endpointv3.Endpoint{Address: loopback(t, c.endpoint(x.ports[upstream.GetName()]))}
		upstream.ClusterDiscoveryType, upstream.EdsClusterConfig = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STATIC}, nil
		upstream.LoadAssignment = &endpointv3.ClusterLoadAssignment{ClusterName: upstream.GetName(), Endpoints: []*endpointv3.LocalityLbEndpoints{{
			LbEndpoints:         []*endpointv3.LbEndpoint{{HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: endpoint}}},
			LoadBalancingWeight: wrapperspb.UInt32(1),
		}}}
	}

	file, err := proto.Marshal(&bootstrapv3.Bootstrap{StaticResources: &bootstrapv3.Bootstrap_StaticResources{Listeners: x.listeners, Clusters: x.clusters}})
	harness.Must(t, err)
	launchEnvoy(t, c.Gateway, write(t, c.Rig, "gateway.pb", string(file)))
}

// edit changes the message that is packed in an Any.
func edit[M proto.Message](t *testing.T, packed *anypb.Any, change func(M)) {
	message, err := packed.UnmarshalNew()
	harness.Must(t, err)
	typed, ok := message.(M)
	if !ok {
		t.Fatalf("want a %T, got %s", typed, packed.GetTypeUrl())
	}
	change(typed)
	harness.Must(t, packed.MarshalFrom(typed))
}

func loopback(t *testing.T, address string) *corev3.Address {
	port, err := strconv.ParseUint(portOf(address), 10, 16)
	harness.Must(t, err)
	return &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address: "127.0.0.1", PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(port)},
	}}}
}

func fileSource(path string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: path}}
}
