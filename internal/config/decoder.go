package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// decoder gathers the problems in one file, and the line of each key.
type decoder struct {
	dir     string
	lines   map[string]int
	errs    field.Errors
	sources Sources
}

// Problem is one mistake in a file.
type Problem struct {
	Line    int
	Key     string
	Message string
}

// Error lists every mistake in a file, in the order of its lines.
type Error struct {
	File     string
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		if p.Key != "" {
			p.Message = p.Key + ": " + p.Message
		}
		lines[i] = fmt.Sprintf("%s:%d: %s", e.File, p.Line, p.Message)
	}
	return strings.Join(lines, "\n")
}

func (d *decoder) parse(path string) (node, error) {
	data, err := d.sources.read(path)
	if err != nil {
		return node{}, err
	}

	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return node{}, &Error{path, []Problem{{Line: 1, Message: "the file is empty; it needs at least routes"}}}
		case errors.Is(err, io.EOF):
			return d.node("", root, root.Line), nil
		case err != nil:
			return node{}, &Error{path, []Problem{syntaxProblem(data, err)}}
		case document.Content[0].ShortTag() == "!!null": // a stray ---
		case root != nil:
			return node{}, &Error{path, []Problem{{Line: document.Line, Message: "a second document starts here; remove the --- line"}}}
		default:
			root = document.Content[0]
		}
	}
}

// syntaxProblem adds the likely cause to the parser's message, whose line is often only near it.
func syntaxProblem(data []byte, err error) Problem {
	p := Problem{Line: 1, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if m := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(p.Message); m != nil {
		p.Line, _ = strconv.Atoi(m[1]) // it is digits
		p.Message = m[2]
	}
	if strings.Contains(p.Message, "anchor") {
		p.Message = "a value starts with * or &; put it in quotes" // the parser would quote it, and it may be a secret
	}
	if strings.Contains(p.Message, "UTF-8") || strings.Contains(p.Message, "control characters") {
		p.Message = "the file is not UTF-8 text; save it as UTF-8"
	}

	for _, cause := range []struct{ pattern, remedy string }{
		{"(?m)^```", "this line is a Markdown fence; remove it and its closing one"},
		{`(?m)^ *\t+[ \t]*[^\s#]`, "this line is indented with a tab; use spaces"},
		{`(?m)^[^#\n]*\x{a0}`, "this line has a no-break space; use plain spaces"},
		{`(?m)^[^#\n]*[\s\[,]\*(\.|\s*[\],\r\n])`, `a value that starts with * needs quotes, as in "*.example.com"`},
		{`(?m)^[^#\n]*[{,] *\w+: +:\d`, `inside braces an address needs quotes, as in ":9001"`},
		{`(?m)^[ -]*[A-Za-z]+:[^\s:/]`, "a key's colon needs a space after it"},
	} {
		if at := regexp.MustCompile(cause.pattern).FindIndex(data); at != nil {
			return Problem{Line: 1 + bytes.Count(data[:at[0]], []byte("\n")), Message: cause.remedy}
		}
	}
	p.Message = "not valid YAML: " + p.Message
	return p
}

// report keeps the first problem of each key, since later ones mostly follow from it.
func (d *decoder) report(path string) error {
	e := &Error{File: path}
	for i, problem := range d.errs {
		if !slices.ContainsFunc(d.errs[:i], func(earlier field.Error) bool { return earlier.Path == problem.Path }) {
			e.Problems = append(e.Problems, Problem{d.line(problem.Path), problem.Path, problem.Message})
		}
	}
	slices.SortStableFunc(e.Problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return e
}

// line returns that of the key at path, or of the nearest enclosing key that the file has.
func (d *decoder) line(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return d.lines[path]
}
