package config

import (
	"strings"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Listen holds the four listeners. HTTP is off if its Address is empty.
type Listen struct{ GRPC, Public, Admin, HTTP Listener }

// Listener is one address to serve.
type Listener struct {
	// Key is its configuration key, such as "listen.grpc".
	Key string
	// Network is "tcp" or "unix".
	Network, Address string
	// TLS is nil for plain text. Its CAFile, if set, is required of clients.
	TLS *TLSFiles
}

// All returns the listeners that are on.
func (l Listen) All() []Listener {
	all := []Listener{l.GRPC, l.Public, l.Admin}
	if l.HTTP.Address != "" {
		all = append(all, l.HTTP)
	}
	return all
}

func (b builder) listen(s spec.Listen) Listen {
	l := Listen{
		GRPC:   b.listener("listen.grpc", s.GRPC),
		Public: b.listener("listen.public", s.Public),
		Admin:  b.listener("listen.admin", s.Admin),
		HTTP:   b.listener("listen.http", s.HTTP),
	}
	all := l.All()
	for i, listener := range all {
		for _, earlier := range all[:i] {
			if listener.Address == earlier.Address && !strings.HasSuffix(listener.Address, ":0") {
				b.fail(listener.Key, "%s has the same address; each listener needs its own", earlier.Key)
			}
		}
	}
	return l
}

// uncheckedListener reads no file, so its TLS says only that there is some.
func uncheckedListener(key string, s spec.Listener) Listener {
	l := Listener{Key: key}
	if l.Network, l.Address = s.Endpoint(); s.TLS != nil {
		l.TLS = &TLSFiles{}
	}
	return l
}

func (b builder) listener(key string, s spec.Listener) Listener {
	l := uncheckedListener(key, s)
	if s.TLS != nil {
		l.TLS = b.tlsFiles(key+".tls", s.TLS.CertFile, s.TLS.KeyFile, s.TLS.ClientCAFile)
		if l.TLS.CertFile == "" {
			b.fail(key+".tls", "set certFile and keyFile")
		}
	}
	return l
}
