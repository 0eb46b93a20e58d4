package spec

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// Claims maps names to the values that each must hold. A name alone asks for no value.
type Claims map[string][]string

func (c *Claims) read(n node) {
	*c = Claims{}
	if n.is(yaml.MappingNode) {
		c.readValues(n)
		return
	}
	for _, item := range n.items() {
		switch {
		case item.isBlank():
			item.fail(emptyItem)
		case item.is(yaml.MappingNode):
			c.readValues(item)
		default:
			for _, name := range splitWords(item.text()) {
				c.require(name, nil)
			}
		}
	}
}

func (c *Claims) readValues(mapping node) {
	for _, e := range mapping.entries() {
		if e.isBlank() {
			e.fail("is blank, which would accept any value; give it one, or list the name alone, as in requiredClaims: [email, {groups: staff}]")
		}
		c.require(e.key, e.texts())
	}
}

// require adds to what is asked of a claim, so that naming it twice loses nothing.
func (c *Claims) require(name string, values []string) { (*c)[name] = append((*c)[name], values...) }

func (*Claims) schema(defs definitions) *jsonschema.Schema {
	values := reflect.TypeFor[[]string]()
	s := textsSchema()
	s.Types, s.AdditionalProperties = append(s.Types, "object"), defs.of(values)
	s.Items.Types, s.Items.AdditionalProperties = append(s.Items.Types, "object"), defs.of(values)
	return s
}
