// Package claims reads the claims of JWTs and userinfo replies.
package claims

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
)

// Set is a JWT's payload. Nothing here verifies one.
type Set map[string]json.RawMessage

// Of returns the payload of token, or nil if it is not a JWT.
func Of(token string) Set { return Segment(token, 1) }

// Segment decodes part i of a three-part JWS as a JSON object, or returns nil.
func Segment(token string, i int) Set { return Parse(decodePart(token, i)) }

// Payload returns the JSON object in token, or nil if it is not a JWT.
func Payload(token string) []byte {
	if payload := decodePart(token, 1); Parse(payload) != nil {
		return payload
	}
	return nil
}

func decodePart(token string, i int) []byte {
	if strings.Count(token, ".") != 2 {
		return nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.Split(token, ".")[i], "="))
	if err != nil {
		return nil
	}
	return raw
}

// Values returns a claim as text: one item for a scalar or an object, one each for an array, and
// none if it is absent or null. A name that is not a claim itself is tried as a dotted path.
func (s Set) Values(name string) []string {
	raw := s.find(name)
	items := []json.RawMessage{raw}
	if len(raw) > 0 && raw[0] == '[' {
		items = nil
		_ = json.Unmarshal(raw, &items) // it was parsed once already
	}
	var values []string
	for _, item := range items {
		if len(item) == 0 || string(item) == "null" {
			continue
		}
		var text string
		if json.Unmarshal(item, &text) != nil {
			text = string(item)
		}
		values = append(values, text)
	}
	return values
}

// Text returns a claim that has exactly one value, or else "".
func (s Set) Text(name string) string {
	if values := s.Values(name); len(values) == 1 {
		return values[0]
	}
	return ""
}

// Number returns a claim that is a finite number, quoted or not.
func (s Set) Number(name string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(s.Text(name)), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

// Time returns a claim in Unix seconds, or the zero time.
func (s Set) Time(name string) time.Time {
	seconds, ok := s.Number(name)
	if !ok {
		return time.Time{}
	}
	const year9999 = 253402300799
	return time.UnixMilli(int64(min(max(seconds, 0), year9999) * 1000))
}

func (s Set) find(name string) json.RawMessage {
	if raw, ok := s[name]; ok {
		return raw
	}
	// A member's own name may hold dots, as "kubernetes.io" does, so each dot is tried as the divide.
	for i := range len(name) {
		if name[i] != '.' || s[name[:i]] == nil {
			continue
		}
		if raw := Parse(s[name[:i]]).find(name[i+1:]); raw != nil {
			return raw
		}
	}
	return nil
}
