package spec

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// Exchange is one step of a route's exchange.
type Exchange struct {
	Provider           string              `key:"provider" doc:"A name under providers. The default is the only one."`
	Grant              string              `key:"grant" enum:"token-exchange,jwt-bearer,client-credentials" doc:"How to ask. The default is token-exchange, or jwt-bearer with the entra preset."`
	Audience           []string            `key:"audience" blank:"refuse" doc:"The audiences to ask for."`
	Resource           []string            `key:"resource" blank:"refuse" doc:"The resources to ask for."`
	Scopes             Words               `key:"scopes" blank:"warn" doc:"The scopes to ask for."`
	ClientID           string              `key:"clientId" blank:"warn" doc:"The client to ask as. The default is the provider's."`
	SubjectTokenType   string              `key:"subjectTokenType" doc:"access_token, id_token, jwt, saml1, saml2, a URI, or none. The default is the preset's."`
	RequestedTokenType string              `key:"requestedTokenType" doc:"access_token, id_token, jwt, id-jag, saml1, saml2, a URI, or none. The default is the preset's."`
	Params             map[string][]string `key:"params" blank:"warn" doc:"Parameters added to the provider's."`

	// Path is where the step is written, such as routes[0].exchange[1].
	Path string
}

// Chain is the exchange section of a route.
type Chain []Exchange

// Steps returns those of a chain that is written at path. A blank one is a step with no settings.
func (c *Chain) Steps(path string) []Exchange {
	switch {
	case c == nil:
		return nil
	case len(*c) == 0:
		return []Exchange{{Path: path}}
	}
	return *c
}

func (c *Chain) read(n node) {
	steps := []node{n}
	if n.is(yaml.SequenceNode) {
		if steps = n.items(); len(steps) == 0 {
			n.fail("is an empty list; give it a step, or write exchange: {}")
		}
	}
	for _, item := range steps {
		step := Exchange{Path: item.path}
		item.fill(reflect.ValueOf(&step).Elem())
		*c = append(*c, step)
	}
}

func (*Chain) schema(defs definitions) *jsonschema.Schema {
	s := defs.of(reflect.TypeFor[[]Exchange]())
	s.Then.MinItems = new(1)
	return s
}
