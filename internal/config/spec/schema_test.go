package spec

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// eachKey calls visit for each key under t, and for an item of each list and map. In template, a
// file that sets nothing else, VALUE stands for the key's value.
func eachKey(t reflect.Type, template string, visit func(template string, t reflect.Type)) {
	inside := func(form string, t reflect.Type) {
		template := strings.Replace(template, "VALUE", form, 1)
		visit(template, t)
		eachKey(t, template, visit)
	}
	switch t.Kind() {
	case reflect.Pointer:
		eachKey(t.Elem(), template, visit)
	case reflect.Slice:
		inside("[VALUE]", t.Elem())
	case reflect.Map:
		inside("{x: VALUE}", t.Elem())
	case reflect.Struct:
		for _, k := range keysOf(t) {
			inside("{"+k.name+": VALUE}", k.Type)
		}
	}
}

func TestTheSchemaAndTheDecoderAgreeOnEveryFormOfEveryKey(t *testing.T) {
	schema, err := Schema().Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	// These are about a value of the right shape, which the schema need not judge.
	aboutTheValue := regexp.MustCompile(`more than zero|use an address|is empty|is blank`)
	// The decoder takes any word for these, and package exchange checks it.
	checkedLater := regexp.MustCompile(`(preset|clientAuth|errors): `)

	keys := 0
	eachKey(reflect.TypeFor[File](), "VALUE", func(template string, _ reflect.Type) {
		keys++
		for _, form := range []string{
			"null", `""`, "word", `"a b,c"`, "0", "-1", "307", `"307"`, "1.5", "2000000", "true", "Yes", "OFF", `" on "`,
			"0s", "1h30m", "1.5 S", "200 MS", "5µs", "5d", "64MiB", "1 gb", "64KiB", `":9001"`, "unix:/a", "HTTP", "Debug", "CLUSTER",
			"[]", "[a, 1, true]", "[[a]]", "[{a: b}]", "{}", "{mistyped: a}", "{mistyped: [a]}", "{mistyped: {a: b}}",
			"{env: A}", "{file: a}", "{env: A, file: a}", "[{env: A}]",
		} {
			text := strings.Replace(template, "VALUE", form, 1)
			_, doc, err := Decode("file", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			var instance any
			if err := yaml.Unmarshal([]byte(text), &instance); err != nil {
				t.Fatal(err)
			}
			switch decoded, validated := doc.Err(), schema.Validate(instance); {
			case decoded == nil && validated != nil && !checkedLater.MatchString(text):
				t.Errorf("only the schema refuses %s: %v", text, validated)
			case decoded != nil && validated == nil && !aboutTheValue.MatchString(decoded.Error()) && !strings.Contains(text, "file: null"):
				t.Errorf("only the decoder refuses %s: %v", text, decoded)
			}
		}
	})
	if keys < 100 {
		t.Errorf("found only %d keys", keys)
	}
}

func TestEveryKeyHasADescription(t *testing.T) {
	schema := Schema()
	schema.Definitions["File"] = schema
	for section, definition := range schema.Definitions {
		for name, property := range definition.Properties {
			if property.Description == "" {
				t.Errorf("%s.%s needs a doc tag", section, name)
			}
		}
	}
}
