// Package header knows the syntax of header names and values.
package header

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// Add puts a field in fields under its lower-case name, joining a repeated one as Envoy does.
func Add(fields map[string]string, name, value string) {
	name = strings.ToLower(name)
	if earlier, repeated := fields[name]; repeated {
		separator := ","
		if name == "cookie" {
			separator = "; "
		}
		value = earlier + separator + value
	}
	fields[name] = value
}

// Only reports whether s holds nothing but ASCII letters, digits and the bytes in extra.
func Only(s, extra string) bool {
	for i := range len(s) {
		c := s[i]
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && strings.IndexByte(extra, c) < 0 {
			return false
		}
	}
	return true
}

// IsVisible reports whether every byte of s is from "!" to "~". It tests eight at a time, since each
// request has a token of about a thousand.
func IsVisible(s string) bool {
	const eachByte, topBits = 0x0101010101010101, 0x8080808080808080
	for ; len(s) >= 8; s = s[8:] {
		// A byte below "!" gets its top bit from the subtraction, and one above "~" has it after one or the other.
		word := binary.LittleEndian.Uint64([]byte(s[:8]))
		if ((word-'!'*eachByte)|(word+eachByte))&topBits != 0 {
			return false
		}
	}
	return !strings.ContainsFunc(s, func(c rune) bool { return c < '!' || c > '~' })
}

// IsToken reports whether s can be a method or a header name (RFC 9110 section 5.6.2).
func IsToken(s string) bool { return s != "" && Only(s, "!#$%&'*+-.^_`|~") }

// Spellings returns name with every mix of "-" and "_", which CGI and many frameworks read alike.
func Spellings(name string) []string {
	i := strings.IndexAny(name, "-_")
	if i < 0 {
		return []string{name}
	}
	var all []string
	for _, rest := range Spellings(name[i+1:]) {
		all = append(all, name[:i]+"-"+rest, name[:i]+"_"+rest)
	}
	return all
}

// ReadAlike reports whether two names are spellings of one.
func ReadAlike(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
}

// Escape percent-encodes whatever could change the meaning of a value on its way: controls,
// non-ASCII, the list separator, and spaces at either end.
func Escape(value string) string {
	var text strings.Builder
	for i := range len(value) {
		c := value[i]
		if c < ' ' || c > '~' || c == '%' || c == ',' || c == ' ' && (i == 0 || i == len(value)-1) {
			fmt.Fprintf(&text, "%%%02X", c)
		} else {
			text.WriteByte(c)
		}
	}
	return text.String()
}
