package claims

import (
	"bytes"
	"encoding/json"
)

// Object is decoded JSON, with each number as a [json.Number].
type Object = map[string]any

// Merged returns all the sources as one object. As in [Sources.Values], the first that has a value for a
// claim decides it, at any depth. A claim that is only ever null is left out.
func (s Sources) Merged() Object {
	merged := Object{}
	for _, set := range s {
		object := make(Object, len(set))
		for name, raw := range set {
			var value any
			decoder := json.NewDecoder(bytes.NewReader(raw))
			decoder.UseNumber()
			_ = decoder.Decode(&value) // it was parsed once already
			object[name] = value
		}
		fillGaps(merged, object)
	}
	return merged
}

func fillGaps(into, from Object) {
	for name, value := range from {
		switch have := into[name].(type) {
		case Object:
			if inner, ok := value.(Object); ok {
				fillGaps(have, inner)
			}
		case []any:
			if len(have) == 0 && value != nil {
				into[name] = value
			}
		case nil:
			if value != nil {
				into[name] = value
			}
		}
	}
}
