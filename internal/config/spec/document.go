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
	// Values is the file's size in keys and values, with each alias counted as all that it stands for.
	Values int

	name  string
	lines map[string]int
	// keys holds the known keys that were written in each section, by its path.
	keys map[string][]string
	// unknownKeys holds the path of each section that has one.
	unknownKeys map[string]bool
	// failed holds the path of each of Errors[:indexed], and those of the sections around it.
	failed  map[string]bool
	indexed int
}

// Decode reads data, which is the file called name. It fails only if that is not one YAML document.
// Any other mistake goes in the Document, and decoding goes on to find the rest.
func Decode(name string, data []byte) (*File, *Document, error) {
	return decode[File](name, data, maxAliasValues)
}

// DecodeTeamFile is Decode for a file in a team's folder.
func DecodeTeamFile(name string, data []byte) (*TeamFile, *Document, error) {
	return decode[TeamFile](name, data, maxTeamAliasValues)
}

func decode[F any](name string, data []byte, aliasLimit int) (*F, *Document, error) {
	var values int
	root, problem := parse(data)
	if problem == nil {
		values, problem = countValues(root, aliasLimit)
	}
	if problem != nil {
		return nil, nil, &Error{name, []Problem{*problem}}
	}
	file, doc := new(F), &Document{
		Values: values, name: name, lines: map[string]int{}, keys: map[string][]string{}, unknownKeys: map[string]bool{}, failed: map[string]bool{},
	}
	doc.node("", root, root.Line).fill(reflect.ValueOf(file).Elem())
	return file, doc, nil
}

// AllowOnly refuses every other key that was written in the section at path, even a blank one.
func (d *Document) AllowOnly(path, why string, keys ...string) {
	for _, key := range d.keys[path] {
		if !slices.Contains(keys, key) {
			d.Errors.Add(field.Join(path, key), "%s", why)
		}
	}
}

// HasUnknownKey reports whether the section at path has one.
func (d *Document) HasUnknownKey(path string) bool { return d.unknownKeys[path] }

// Failed reports whether a mistake has been found at path or inside it.
func (d *Document) Failed(path string) bool {
	for _, e := range d.Errors[d.indexed:] {
		for at := e.Path; at != "" && !d.failed[at]; at = parent(at) {
			d.failed[at] = true
		}
	}
	d.indexed = len(d.Errors)
	return d.failed[path]
}

// FailedAt reports whether a mistake has been found at one of paths itself.
func (d *Document) FailedAt(paths ...string) bool {
	return slices.ContainsFunc(d.Errors, func(e field.Error) bool { return slices.Contains(paths, e.Path) })
}

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

// Problem is one mistake in a file.
type Problem struct {
	Line    int
	Key     string
	Message string
}

// In describes the problem as a compiler would, for an editor to jump to.
// With no file, as for an object, it has only the key and the message.
func (p Problem) In(file string) string {
	if file == "" {
		return (&field.Error{Path: p.Key, Message: p.Message}).Error()
	}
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

// Brief returns the text of err, with only the first few of a file's mistakes, for a log or a status.
func Brief(err error) string {
	const maxProblems, maxBytes = 10, 4096
	more := 0
	if list, ok := err.(*Error); ok && len(list.Problems) > maxProblems { //nolint:errorlint // a wrapped one has words of its own
		err, more = &Error{list.File, list.Problems[:maxProblems]}, len(list.Problems)-maxProblems
	}
	text := err.Error()
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "..."
	}
	if more > 0 {
		text += fmt.Sprintf("\nand %d more", more)
	}
	return text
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
	seen := map[string]bool{}
	for _, problem := range found {
		if !seen[problem.Path] {
			seen[problem.Path], problems = true, append(problems, Problem{d.Line(problem.Path), problem.Path, problem.Message})
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}

// Line returns that of the key at path, or of the nearest enclosing key that the file has.
func (d *Document) Line(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = parent(path)
	}
	return d.lines[path]
}
