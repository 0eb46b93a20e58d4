package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Document remembers where each key of a file was written, and gathers the mistakes that every step
// finds in it, so that they are reported together.
type Document struct {
	// Errors are the mistakes so far, each under the path of its key, such as "routes[0].hosts".
	Errors field.Errors
	// Warnings are the settings that are valid, but probably not what was meant.
	Warnings field.Errors

	name  string
	lines map[string]int
	// keys holds the known keys that were written in each section, by its path.
	keys map[string][]string
}

// Decode reads data, which is the file called name. It fails only if that is not one YAML document.
// Any other mistake goes in the Document, and decoding goes on to find the rest.
func Decode(name string, data []byte) (*File, *Document, error) {
	root, problem := parse(data)
	if problem != nil {
		return nil, nil, &Error{name, []Problem{*problem}}
	}
	file, doc := &File{}, &Document{name: name, lines: map[string]int{}, keys: map[string][]string{}}
	doc.node("", root, root.Line).fill(reflect.ValueOf(file).Elem())
	return file, doc, nil
}

// AllowOnly refuses every other key that was written in the section at path, even a blank one.
func (d *Document) AllowOnly(path string, keys ...string) {
	for _, key := range d.keys[path] {
		if !slices.Contains(keys, key) {
			d.Errors.Add(field.Join(path, key), "unknown key; %s", Suggest(key, keys))
		}
	}
}

// Failed reports whether a mistake has been found at path or inside it.
func (d *Document) Failed(path string) bool {
	return slices.ContainsFunc(d.Errors, func(e field.Error) bool { return e.Path == path || strings.HasPrefix(e.Path, path+".") })
}

// Problem is one mistake in a file.
type Problem struct {
	Line    int
	Key     string
	Message string
}

// In describes the problem as a compiler would, for an editor to jump to.
func (p Problem) In(file string) string {
	return fmt.Sprintf("%s:%d: %s", file, p.Line, &field.Error{Path: p.Key, Message: p.Message})
}

// Error lists every mistake in a file, in the order of its lines.
type Error struct {
	File     string
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.In(e.File)
	}
	return strings.Join(lines, "\n")
}

// Err returns the mistakes as an [*Error], or nil if there are none.
func (d *Document) Err() error {
	if len(d.Errors) == 0 {
		return nil
	}
	return &Error{d.name, d.Locate(d.Errors)}
}

// Locate gives each problem its line, and sorts them by it. It keeps the first of each key, since
// later ones mostly follow from it.
func (d *Document) Locate(found field.Errors) []Problem {
	var problems []Problem
	for i, problem := range found {
		if !slices.ContainsFunc(found[:i], func(earlier field.Error) bool { return earlier.Path == problem.Path }) {
			problems = append(problems, Problem{d.line(problem.Path), problem.Path, problem.Message})
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}

// line returns that of the key at path, or of the nearest enclosing key that the file has.
func (d *Document) line(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return d.lines[path]
}
