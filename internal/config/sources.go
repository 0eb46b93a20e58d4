package config

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

const maxFileBytes = 16 << 20

// Load reads the file at path. From previous, which may be nil, it keeps a generated key and the
// providers that have not changed, with their connections. It returns the files that it read even
// on an error, since a change to any may mend it.
func Load(path string, previous *Config) (*Config, Sources, error) {
	sources := Sources{}
	data, err := sources.read(path)
	if err != nil {
		return nil, sources, err
	}
	file, doc, err := spec.Decode(path, data)
	if err != nil {
		return nil, sources, err
	}
	c, err := builder{doc: doc, dir: filepath.Dir(path), readFile: sources.read}.build(file, previous)
	return c, sources, err
}

// Sources are the files that a configuration came from, as they were when read. A missing one is nil.
type Sources map[string]os.FileInfo

// Stat returns the same files as they are now. It follows links, and so sees Kubernetes swap one.
func (s Sources) Stat() Sources {
	now := make(Sources, len(s))
	for path := range s {
		now[path], _ = os.Stat(path) // nil if missing
	}
	return now
}

// Equal reports whether no file differs.
func (s Sources) Equal(other Sources) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil || !a.Mode().IsRegular() && !b.Mode().IsRegular() {
			return (a == nil) == (b == nil)
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
	})
}

func (s Sources) read(path string) ([]byte, error) {
	// Before the read, so that a change during it is seen as a change.
	if _, seen := s[path]; !seen {
		s[path], _ = os.Stat(path) // nil if missing
	}

	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileBytes:
		return nil, fmt.Errorf("%s is over 16 MiB", path)
	}
	return decodeText(data)
}

func decodeText(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
