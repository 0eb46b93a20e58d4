package spec

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// Path names a file, which has not been opened.
type Path struct {
	// Key is where it was written, such as "redis.tls.caFile". It is empty if it was not.
	Key  string
	Name string
}

func (p *Path) read(n node) { *p = Path{n.path, n.text()} }

func (*Path) schema(definitions) *jsonschema.Schema { return textSchema() }

// Secret is a secret, or says where to find one. At most one of Value, Env and File is set.
type Secret struct {
	// Key is where it was written, such as "redis.password". It is empty if it was not.
	Key   string
	Value string
	Env   *string `key:"env" doc:"The environment variable that holds the secret."`
	File  Path    `key:"file" doc:"The file that holds the secret."`
}

// read never quotes what was written, in case that is the secret itself.
func (s *Secret) read(n node) {
	const forms = "write the secret itself in quotes, {env: NAME} or {file: PATH}"
	s.Key = n.path
	if n.is(yaml.ScalarNode) {
		s.Value = strings.TrimRight(n.yaml.Value, "\r\n")
		if s.Value == "" || strings.HasPrefix(s.Value, "${") || strings.HasPrefix(s.Value, "$(") {
			n.fail("is empty or an unexpanded variable; %s", forms)
		}
		return
	}

	var source []entry
	if n.is(yaml.MappingNode) {
		source = n.entries()
	}
	switch {
	case len(source) == 1 && source[0].key == "env":
		s.Env = new(source[0].text())
	case len(source) == 1 && source[0].key == "file" && source[0].isSet():
		s.File.read(source[0].node)
	default:
		n.fail(forms)
	}
}

func (*Secret) schema(defs definitions) *jsonschema.Schema {
	s := defs.ofStruct(reflect.TypeFor[Secret]())
	s.Types = slices.Concat(textSchema().Types, []string{"object"})
	s.MinProperties, s.MaxProperties = new(1), new(1)
	return s
}

// SecretURL is a URL that is secret only if it holds a password, so that the chart can allow any
// other in the clear.
type SecretURL struct{ Secret }
