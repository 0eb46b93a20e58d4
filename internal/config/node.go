package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// node is a place in the file, which may be empty. Its methods record what is wrong and return a
// zero value, so that decoding goes on to find the rest.
type node struct {
	d    *decoder
	path string
	yaml *yaml.Node
}

func (d *decoder) node(path string, y *yaml.Node, line int) node {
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

func (n node) is(kind yaml.Kind) bool { return n.isSet() && n.yaml.Kind == kind }

func (n node) fail(format string, args ...any) { n.d.errs.Add(n.path, format, args...) }

// check records the problems that a constructor found with this node's settings.
func (n node) check(err error) { n.d.errs.Nest(n.path, err) }

// items returns the items of a list. A lone value is a list of one.
func (n node) items() []node {
	if !n.isSet() {
		return nil
	}
	if !n.is(yaml.SequenceNode) {
		return []node{n.d.node(field.Index(n.path, 0), n.yaml, n.yaml.Line)}
	}
	items := make([]node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.d.node(field.Index(n.path, i), y, y.Line)
	}
	return items
}

type entry struct {
	key string
	node
}

// entries returns the keys of a mapping in order, with merges (<<) applied.
func (n node) entries() []entry {
	return n.collect(nil, map[*yaml.Node]bool{})
}

func (n node) collect(entries []entry, visited map[*yaml.Node]bool) []entry {
	if !n.isSet() || visited[n.yaml] {
		return entries
	}
	visited[n.yaml] = true
	if !n.is(yaml.MappingNode) {
		n.fail("expected keys and values, each written as `key: value`")
		return entries
	}

	inherited := len(entries)
	var merges []*yaml.Node
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := pair[0], pair[1]
		path := field.Join(n.path, key.Value)
		switch i := slices.IndexFunc(entries, func(e entry) bool { return e.key == key.Value }); {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case i < 0:
			entries = append(entries, entry{key.Value, n.d.node(path, value, key.Line)})
		case i >= inherited:
			n.d.errs.Add(path, "is set again on line %d; keep one", key.Line)
		}
	}
	for _, merge := range merges {
		entries = n.d.node(n.path, merge, n.d.lines[n.path]).collect(entries, visited)
	}
	return entries
}

// object is a mapping with fixed keys. It learns which by being asked for them.
type object struct {
	node
	present []entry
	known   []string
}

// object calls decode, and then reports each key that it did not ask for.
func (n node) object(decode func(*object)) {
	o := &object{node: n, present: n.entries()}
	decode(o)
	for _, e := range o.present {
		if slices.Contains(o.known, e.key) {
			continue
		}
		if strings.ContainsAny(e.key, ":= ") {
			// The rest is a value, and may be a secret.
			key := e.key[:strings.IndexAny(e.key, ":= ")]
			n.d.lines[field.Join(n.path, key)] = n.d.lines[e.path]
			n.d.errs.Add(field.Join(n.path, key), "write it as `%s: value`, with a colon and a space", key)
			continue
		}
		e.fail("unknown key; %s", suggest(e.key, o.known))
	}
}

func (o *object) get(key string) node {
	o.known = append(o.known, key)
	if i := slices.IndexFunc(o.present, func(e entry) bool { return e.key == key }); i >= 0 {
		return o.present[i].node
	}
	return node{d: o.d, path: field.Join(o.path, key)}
}

// section is object for a key whose mere presence turns something on.
func (o *object) section(key string, decode func(*object)) {
	if n := o.get(key); slices.ContainsFunc(o.present, func(e entry) bool { return e.key == key }) {
		n.object(decode)
	}
}

// suggest names the nearest of known, or all of them if none is near.
func suggest(word string, known []string) string {
	fold := func(s string) string { return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(s)) }
	best, least := "", max(len(word)/3, 2)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(fold(word), fold(candidate))
		if len(word) > 3 && strings.Contains(fold(candidate), fold(word)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best != "" {
		return `did you mean "` + best + `"?`
	}
	return "use one of " + strings.Join(known, ", ")
}
