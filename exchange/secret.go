package exchange

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Secret is a value, or a file that is read at each use so that a rotation takes effect at once.
// It prints as a placeholder.
type Secret struct {
	Value string
	File  string
}

// IsSet reports whether there is a value or a file.
func (s Secret) IsSet() bool { return s != Secret{} }

// Read returns the secret. A file is UTF-8, unless a byte order mark says UTF-16, and it loses the
// final line breaks that editors add.
func (s Secret) Read() (string, error) {
	if s.File == "" {
		return s.Value, nil
	}
	data, err := os.ReadFile(s.File)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	value := strings.TrimRight(string(data), "\r\n")
	switch {
	case err != nil || strings.ContainsRune(value, 0):
		return "", fmt.Errorf("%s is not text, or is UTF-16 with no byte order mark; save it as UTF-8", s.File)
	case value == "":
		return "", fmt.Errorf("%s is empty", s.File)
	}
	return value, nil
}

func (Secret) String() string { return "[secret]" }

// GoString keeps the value out of %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText keeps the value out of JSON and structured logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
