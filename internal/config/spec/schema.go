package spec

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the file's JSON Schema, in draft 7, which editors and Helm both read. It refuses
// unknown keys and wrong shapes, and leaves it to the loader to say whether the values can work.
func Schema() *jsonschema.Schema {
	defs := definitions{}
	s := defs.ofStruct(reflect.TypeFor[File]())
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", "authzbridge configuration"
	s.Type, s.Types, s.Definitions = "object", nil, defs
	return s
}

// definitions holds the schemas that others refer to, by name.
type definitions map[string]*jsonschema.Schema

// of returns the schema of what [node.fill] reads into a t. Any key can be blank, which is null.
func (defs definitions) of(t reflect.Type) *jsonschema.Schema {
	custom, isCustom := reflect.TypeAssert[value](reflect.New(t))
	switch {
	case isCustom:
		return defs.define(t.Name(), custom.schema(defs))
	case t.Kind() == reflect.Struct:
		return defs.define(t.Name(), defs.ofStruct(t))
	case t.Kind() == reflect.String:
		return defs.define("Text", textSchema())
	case t.Kind() == reflect.Bool:
		return defs.define("Flag", flagSchema())
	case t.Kind() == reflect.Int:
		return defs.define("Count", countSchema())
	case t == reflect.TypeFor[[]string]():
		return defs.define("Texts", textsSchema())
	case t.Kind() == reflect.Slice:
		// With anyOf, a mistake in an item would also be reported as "not a lone value".
		return &jsonschema.Schema{If: &jsonschema.Schema{Type: "array"}, Then: &jsonschema.Schema{Items: defs.of(t.Elem())}, Else: defs.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: defs.of(t.Elem())}
	case t.Kind() == reflect.Pointer:
		return defs.of(t.Elem())
	}
	panic("spec: a key cannot be a " + t.String())
}

func (defs definitions) define(name string, s *jsonschema.Schema) *jsonschema.Schema {
	defs[name] = s
	return &jsonschema.Schema{Ref: "#/definitions/" + name}
}

func (defs definitions) ofStruct(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{
		Types:                []string{"object", "null"},
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}, // written as false
	}
	for _, k := range keysOf(t) {
		property := defs.of(k.Type)
		if k.choices != nil {
			property = enumSchema(k.choices)
		}
		property.Description = k.doc
		if k.fallback != "" {
			property.Default, _ = json.Marshal(k.fallback) // a string cannot fail
		}
		s.Properties[k.name], s.PropertyOrder = property, append(s.PropertyOrder, k.name)
	}
	return s
}

// enumSchema offers an editor the choices, and accepts them and their aliases in any case.
func enumSchema[S ~string](choices []S, aliases ...S) *jsonschema.Schema {
	offered := &jsonschema.Schema{}
	for _, choice := range choices {
		// Never both 307 and "307": Helm takes them for duplicates, and refuses the whole schema.
		if number, err := strconv.Atoi(string(choice)); err == nil {
			offered.Enum = append(offered.Enum, number)
		} else {
			offered.Enum = append(offered.Enum, string(choice))
		}
	}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		offered,
		{Types: []string{"string", "null"}, Pattern: anyCase(slices.Concat(choices, aliases)...)},
	}}
}

// anyCase returns a pattern for one of words. A schema's patterns have no flag for ignoring case.
func anyCase[S ~string](words ...S) string {
	letter := regexp.MustCompile("[a-z]")
	patterns := make([]string, len(words))
	for i, word := range words {
		patterns[i] = letter.ReplaceAllStringFunc(regexp.QuoteMeta(string(word)), func(c string) string { return "[" + c + strings.ToUpper(c) + "]" })
	}
	return `^\s*(` + strings.Join(patterns, "|") + `)\s*$`
}
