package spec

import (
	"cmp"
	"net"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// Listen is the listen section.
type Listen struct {
	GRPC   Listener `key:"grpc" blank:"warn" default:":9001" doc:"Envoy's ext_authz service, and gRPC health. It returns tokens."`
	Public Listener `key:"public" default:":8080" doc:"/_bridge/ only, over HTTP/1.1 and HTTP/2."`
	Admin  Listener `key:"admin" blank:"warn" default:":9090" doc:"/livez, /readyz and /metrics."`
	HTTP   Listener `key:"http" doc:"Hold mode. It returns tokens. The default is off."`
}

// Listener is written as its address alone, or as a mapping.
type Listener struct {
	Address string       `key:"address" blank:"warn" doc:"HOST:PORT, a port, or unix:PATH."`
	TLS     *ListenerTLS `key:"tls" blank:"on" doc:"Turns on TLS. The files are read at each handshake."`
}

// ListenerTLS is the tls section of a listener.
type ListenerTLS struct {
	CertFile     Path `key:"certFile" doc:"The listener's certificate, in PEM."`
	ClientCAFile Path `key:"clientCaFile" blank:"refuse" doc:"Requires a client certificate from one of these authorities, in PEM."`
	KeyFile      Path `key:"keyFile" doc:"The key of certFile, in PEM."`
}

// Endpoint returns the arguments for [net.Listen].
func (l *Listener) Endpoint() (network, address string) {
	if path, ok := strings.CutPrefix(l.Address, "unix:"); ok {
		return "unix", strings.TrimPrefix(path, "//")
	}
	if isPort(l.Address) {
		return "tcp", ":" + l.Address
	}
	return "tcp", l.Address
}

func (l *Listener) read(n node) {
	fallback := l.Address // the default, which is read first
	if n.is(yaml.MappingNode) {
		n.fillStruct(reflect.ValueOf(l).Elem())
		n = n.child("address")
	} else {
		l.Address = n.text()
	}
	l.Address = cmp.Or(l.Address, fallback)

	switch network, address := l.Endpoint(); {
	case network == "unix" && (address == "" || len(address) > 103):
		n.fail("a socket needs a path of at most 103 bytes, as in unix:/run/authzbridge/grpc.sock")
	case network == "tcp" && !IsHostPort(address):
		n.fail(`use an address such as ":9001", "127.0.0.1:9001" or "unix:/run/authzbridge/grpc.sock"`)
	}
}

func (*Listener) schema(defs definitions) *jsonschema.Schema {
	s := defs.ofStruct(reflect.TypeFor[Listener]())
	s.Types = append(s.Types, "string", "integer")
	return s
}

// IsHostPort reports whether address is HOST:PORT, where the host may be empty.
func IsHostPort(address string) bool {
	_, port, err := net.SplitHostPort(address)
	return err == nil && isPort(port)
}

func isPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}
