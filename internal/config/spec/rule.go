package spec

import (
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Rule is an expression in CEL.
type Rule string

func (r *Rule) read(n node) {
	*r = Rule(n.text())
	if n.yaml.Style&yaml.LiteralStyle == 0 {
		return
	}
	// A block keeps its line breaks, so a mistake can be traced to its line of the file.
	before, _, _ := strings.Cut(n.yaml.Value, string(*r))
	blankLines := strings.Count(before, "\n")
	for i := range min(strings.Count(string(*r), "\n")+1, 1000) {
		n.doc.lines[field.Line(n.path, i+1)] = n.yaml.Line + blankLines + i + 1
	}
}

func (*Rule) schema(definitions) *jsonschema.Schema { return textSchema() }
