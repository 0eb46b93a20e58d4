package spec

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// node is a place in the file, which may be empty. Its methods record what is wrong and return a
// zero value, so that decoding goes on to find the rest.
type node struct {
	doc  *Document
	path string
	yaml *yaml.Node
}

func (d *Document) node(path string, y *yaml.Node, line int) node {
	d.lines[path] = line
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if y.ShortTag() == "!!null" {
		y = nil
	}
	return node{d, path, y}
}

func (n node) isSet() bool { return n.yaml != nil }

// isBlank reports whether n is what a template leaves of an empty variable: nothing, "", [], {} or a lone comma.
func (n node) isBlank() bool {
	if n.is(yaml.ScalarNode) {
		return len(splitWords(n.yaml.Value)) == 0
	}
	return !n.isSet() || len(n.yaml.Content) == 0
}

func (n node) is(kind yaml.Kind) bool { return n.isSet() && n.yaml.Kind == kind }

func (n node) fail(format string, args ...any) { n.doc.Errors.Add(n.path, format, args...) }

// child returns the place of a key inside n, without its value.
func (n node) child(key string) node { return node{doc: n.doc, path: field.Join(n.path, key)} }

// items returns the items of a list. A lone value is a list of one.
func (n node) items() []node {
	if !n.isSet() {
		return nil
	}
	if !n.is(yaml.SequenceNode) {
		return []node{n.doc.node(field.Index(n.path, 0), n.yaml, n.yaml.Line)}
	}
	items := make([]node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.doc.node(field.Index(n.path, i), y, y.Line)
	}
	return items
}

type entry struct {
	key string
	node
}

// entries returns the keys of a mapping in order, with merges (<<) applied.
func (n node) entries() []entry {
	return n.collect(nil, map[string]int{})
}

// maxKeyBytes is small because a key is repeated in the path of all that is under it.
const maxKeyBytes = 256

// collect adds to entries, and to index the place of each key in them.
func (n node) collect(entries []entry, index map[string]int) []entry {
	if !n.isSet() {
		return entries
	}
	if !n.is(yaml.MappingNode) {
		n.fail("expected keys and values, each written as `key: value`")
		return entries
	}

	inherited := len(entries)
	var merges []*yaml.Node
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := pair[0], pair[1]
		path := field.Join(n.path, key.Value)
		if key.ShortTag() == "!!merge" && len(merges) > 0 {
			n.doc.Warnings.Add(n.path, "has a second << on line %d, and where both set a key the first wins; keep one", key.Line)
		}
		switch i, seen := index[key.Value]; {
		case len(key.Value) > maxKeyBytes:
			n.doc.unknownKeys[n.path] = true
			n.fail("has a key of over %d bytes, on line %d", maxKeyBytes, key.Line)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case !seen:
			index[key.Value] = len(entries)
			entries = append(entries, entry{key.Value, n.doc.node(path, value, key.Line)})
		case i >= inherited:
			n.doc.Errors.Add(path, "is set again on line %d; keep one", key.Line)
		}
	}
	for _, merge := range merges {
		entries = n.doc.node(n.path, merge, n.doc.lines[n.path]).collect(entries, index)
	}
	return entries
}
