package spec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

const blankWarning = "is blank, which is the same as leaving it out; give it a value or remove the key"

// value is a type with forms of its own. Its schema accepts what it reads.
type value interface {
	// read is called only if there is a value.
	read(node)
	schema(definitions) *jsonschema.Schema
}

// key is a struct's field, as its tags describe it.
type key struct {
	reflect.StructField
	name, doc, fallback string
	choices             []string
	blank               string
	maxItems            int
}

// knownKeys holds the result of keysOf by type, as a file may have thousands of one section.
var knownKeys sync.Map

func keysOf(t reflect.Type) []key {
	if keys, ok := knownKeys.Load(t); ok {
		return keys.([]key)
	}
	var keys []key
	for f := range t.Fields() {
		k := key{StructField: f, name: f.Tag.Get("key"), doc: f.Tag.Get("doc"), fallback: f.Tag.Get("default"), blank: f.Tag.Get("blank")}
		k.maxItems, _ = strconv.Atoi(f.Tag.Get("max")) // zero is no limit
		if choices, ok := f.Tag.Lookup("enum"); ok {
			k.choices = strings.Split(choices, ",")
		}
		if k.name != "" {
			keys = append(keys, k)
		}
	}
	knownKeys.Store(t, keys)
	return keys
}

// fill reads n into v. [definitions.of] goes through the same types.
func (n node) fill(v reflect.Value) {
	custom, isCustom := reflect.TypeAssert[value](v.Addr())
	switch t := v.Type(); {
	case t.Kind() == reflect.Struct && !isCustom:
		n.fillStruct(v) // even if it is absent, for its defaults
	case !n.isSet():
	case isCustom:
		custom.read(n)
	case t.Kind() == reflect.String:
		v.SetString(n.text())
	case t.Kind() == reflect.Bool:
		v.SetBool(n.flag())
	case t.Kind() == reflect.Int:
		v.SetInt(int64(n.count()))
	case t == reflect.TypeFor[[]string]():
		v.Set(reflect.ValueOf(n.texts()))
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, len(n.yaml.Content)))
		for _, item := range n.items() {
			v.Set(reflect.Append(v, item.decode(t.Elem())))
		}
	case t.Kind() == reflect.Map:
		n.fillMap(v)
	case t.Kind() == reflect.Pointer:
		v.Set(n.decode(t.Elem()).Addr())
	default:
		panic("spec: a key cannot be a " + t.String())
	}
}

// decode reads n as a new value of type t.
func (n node) decode(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	n.fill(v)
	return v
}

func (n node) fillMap(v reflect.Value) {
	for _, e := range n.entries() {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		if v.Type().Elem() == reflect.TypeFor[[]string]() && e.isBlank() {
			n.doc.Warnings.Add(e.path, blankWarning)
		}
		v.SetMapIndex(reflect.ValueOf(e.key), e.decode(v.Type().Elem()))
	}
}

func (n node) fillStruct(v reflect.Value) {
	entries := n.entries()
	var known []string
	for _, k := range keysOf(v.Type()) {
		known = append(known, k.name)
		child, target := n.child(k.name), v.FieldByIndex(k.Index)
		if k.fallback != "" {
			node{n.doc, child.path, &yaml.Node{Kind: yaml.ScalarNode, Value: k.fallback}}.fill(target)
		}
		i := slices.IndexFunc(entries, func(e entry) bool { return e.key == k.name })
		if i >= 0 {
			child = entries[i].node
			n.doc.keys[n.path] = append(n.doc.keys[n.path], k.name)
		}
		switch {
		case k.maxItems > 0 && child.is(yaml.SequenceNode) && len(child.yaml.Content) > k.maxItems:
			child.fail("has %d items, and the limit is %d", len(child.yaml.Content), k.maxItems)
		case i >= 0 && k.blank == "refuse" && child.isBlank():
			child.fail("is blank, which would turn this restriction off; give it a value or remove the key")
		case i >= 0 && k.blank == "warn" && child.isBlank():
			n.doc.Warnings.Add(child.path, blankWarning)
			child.fill(target)
		case i >= 0 && k.blank == "on":
			target.Set(child.decode(k.Type.Elem()).Addr())
		case child.isSet() && k.choices != nil:
			target.SetString(child.oneOf(k.choices))
		default:
			child.fill(target)
		}
	}

	for _, e := range entries {
		if !slices.Contains(known, e.key) {
			n.doc.unknownKeys[n.path] = true
			n.refuse(e, known)
		}
	}
}

// refuse reports an entry of n whose key is not one of known.
func (n node) refuse(e entry, known []string) {
	end := strings.IndexAny(e.key, ":= ")
	if end < 0 {
		e.fail("unknown key; %s", n.doc.Suggest(e.key, known))
		return
	}
	name := e.key[:end] // the rest is a value, and may be a secret
	path := field.Join(n.path, name)
	n.doc.lines[path] = n.doc.lines[e.path]
	n.doc.Errors.Add(path, "write it as `%s: value`, with a colon and a space", name)
}
