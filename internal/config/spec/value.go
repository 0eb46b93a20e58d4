package spec

import (
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// text returns a single value, less the spaces around it.
func (n node) text() string {
	if !n.isSet() {
		return ""
	}
	if !n.is(yaml.ScalarNode) {
		n.fail("expected a single value")
		return ""
	}
	value := strings.TrimSpace(n.yaml.Value)
	switch {
	case strings.ContainsAny(value, "“”‘’"):
		n.fail(`has curly quotes; use straight ones (")`)
	case hasStrayInvisible(value):
		n.fail("has an invisible character; type the value again")
	case strings.Contains(value, "${"):
		n.fail("variables are not expanded; write the value itself")
	}
	return value
}

// hasStrayInvisible allows the invisible characters that join emoji, spell flags and shape scripts
// such as Persian, where they follow a character that is not ASCII.
func hasStrayInvisible(text string) bool {
	var previous rune
	for _, r := range text {
		joins := unicode.Is(unicode.Join_Control, r) || r >= 0xe0020 && r <= 0xe007f
		if unicode.Is(unicode.Cf, r) && (!joins || previous <= unicode.MaxASCII) {
			return true
		}
		previous = r
	}
	return false
}

// textSchema takes numbers and booleans too, since text reads what was written and not its type.
func textSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean", "null"}}
}

const emptyItem = "is empty; give it a value or remove it"

// texts returns a list of values.
func (n node) texts() []string {
	var values []string
	for _, item := range n.items() {
		if value := item.text(); value != "" {
			values = append(values, value)
		} else {
			item.fail(emptyItem)
		}
	}
	return values
}

func textsSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		Types: append(textSchema().Types, "array"),
		Items: &jsonschema.Schema{Types: []string{"string", "number", "boolean"}},
	}
}

// Words is a list of values that can hold no space or comma, however they are separated.
type Words []string

func (w *Words) read(n node) { *w = n.words() }

func (*Words) schema(definitions) *jsonschema.Schema { return textsSchema() }

func (n node) words() []string {
	var words []string
	for _, item := range n.items() {
		if item.isBlank() {
			item.fail(emptyItem)
		}
		words = append(words, splitWords(item.text())...)
	}
	return words
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// oneOf returns one of choices, or the first after reporting anything else.
func (n node) oneOf(choices []string) string {
	value := strings.ToLower(n.text())
	if slices.Contains(choices, value) {
		return value
	}
	n.fail("use one of %s", strings.Join(choices, ", "))
	return choices[0]
}

func (n node) flag() bool {
	switch strings.ToLower(n.text()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
	default:
		n.fail("use true or false")
	}
	return false
}

func flagSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"boolean", "string", "null"}, Pattern: anyCase("true", "yes", "on", "false", "no", "off", "")}
}
