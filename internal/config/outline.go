package config

import (
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Outline is what a gateway has to agree with. It cannot serve: its routes have no real provider, and
// the TLS of a listener says only that there is some.
type Outline struct {
	Listen Listen
	Budget time.Duration
	Routes *authz.Table
}

// LoadOutline reads the file at path and nothing that it names, so it works where the secrets are not.
func LoadOutline(path string) (*Outline, error) {
	data, err := Sources{}.read(path)
	if err != nil {
		return nil, err
	}
	f, doc, err := spec.Decode(path, data)
	if err != nil {
		return nil, err
	}
	b := builder{doc: doc}
	check := authz.Config{Check: authz.CheckConfig{Budget: time.Duration(f.Check.Budget)}}
	b.check("", check.Validate())
	o := &Outline{Budget: check.WithDefaults().Check.Budget, Listen: Listen{
		GRPC:   uncheckedListener("listen.grpc", f.Listen.GRPC),
		Public: uncheckedListener("listen.public", f.Listen.Public),
		HTTP:   uncheckedListener("listen.http", f.Listen.HTTP),
	}}
	for i := range f.Routes {
		dropProviderSettings(&f.Routes[i])
	}
	_, o.Routes = b.routes(f.Routes, clients{"": standInProvider()})
	return o, doc.Err()
}

func dropProviderSettings(r *spec.Route) {
	r.Validate, r.ResourceMetadata = nil, nil
	if r.Exchange != nil {
		r.Exchange = &spec.Exchange{}
	}
	if r.Login != nil {
		r.Login = &spec.Login{IDTokenHeader: r.Login.IDTokenHeader}
	}
}
