package claims

import (
	"encoding/json"
	"maps"
	"slices"
)

// Sources are the claims of several documents about one subject, the most trusted first.
type Sources []Set

// Parse decodes a JSON object, such as a userinfo reply, or returns nil.
func Parse(document []byte) Set {
	var set Set
	if len(document) == 0 || json.Unmarshal(document, &set) != nil {
		return nil
	}
	return set
}

// Values is [Set.Values] of the first source that has a value for name.
func (s Sources) Values(name string) []string {
	for _, set := range s {
		if values := set.Values(name); len(values) > 0 {
			return values
		}
	}
	return nil
}

// Has reports whether any source has the claim, even as null or an empty list.
func (s Sources) Has(name string) bool { return s.Raw(name) != nil }

// Raw returns the JSON of a claim in the first source that has a value for it, or else in any that has
// it, or else nil.
func (s Sources) Raw(name string) (raw json.RawMessage) {
	for _, set := range s {
		if len(set.Values(name)) > 0 {
			return set.find(name)
		} else if raw == nil {
			raw = set.find(name)
		}
	}
	return raw
}

// Names lists the claims of all the sources, in order. The members of an object are listed by their
// dotted names.
func (s Sources) Names() []string {
	const depth = 3 // as in Keycloak's resource_access.CLIENT.roles
	names := map[string]bool{}
	for _, set := range s {
		set.addNames(names, "", depth)
	}
	return slices.Sorted(maps.Keys(names))
}

func (s Set) addNames(names map[string]bool, prefix string, depth int) {
	for name, raw := range s {
		if inner := Parse(raw); depth > 1 && len(inner) > 0 {
			inner.addNames(names, prefix+name+".", depth-1)
		} else {
			names[prefix+name] = true
		}
	}
}
