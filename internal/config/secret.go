package config

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/seal"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// secret finds a secret, and checks that it has a value.
func (b builder) secret(s spec.Secret) exchange.Secret {
	switch {
	case s.Env != nil:
		value := strings.TrimRight(os.Getenv(*s.Env), "\r\n")
		if value == "" {
			b.fail(s.Key, "the environment variable %s is unset or empty; export it", *s.Env)
		}
		return exchange.Secret{Value: value}
	case s.File != spec.Path{}:
		secret := exchange.Secret{File: b.filePath(s.File)}
		_, err := secret.Read()
		b.check(s.File.Key, err)
		return secret
	}
	return exchange.Secret{Value: s.Value}
}

// secretValue is secret for a setting that is read only once.
func (b builder) secretValue(s spec.Secret) string {
	value, _ := b.secret(s).Read() // secret has reported it
	return strings.TrimSpace(value)
}

// keys returns the file's keys. If it has none, one is generated, and lasts through reloads.
func (b builder) keys(f *spec.File, previous *Config) (keys [][]byte, generated bool) {
	for i, secret := range f.Keys {
		text := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(b.secretValue(secret))
		key, err := base64.RawStdEncoding.DecodeString(text)
		if err == nil && len(key) == seal.KeySize {
			keys = append(keys, key)
		} else if path := field.Index("keys", i); !b.doc.Failed(path) {
			b.fail(path, "must be %d bytes in base64; make one with `authzbridge keygen`", seal.KeySize)
		}
	}
	switch {
	case len(f.Keys) > 0:
		return keys, false
	case f.Redis != nil:
		b.fail("keys", "replicas that share Redis need the same key; make one with `authzbridge keygen`, and add keys: [{env: BRIDGE_KEY}]")
		return nil, false
	case previous.GeneratedKey:
		return previous.Authz.Keys, true
	}
	return [][]byte{seal.NewKey()}, true
}

// filePath returns a readable file's path. A relative one starts from the configuration file.
func (b builder) filePath(p spec.Path) string {
	path, _ := b.file(p)
	return path
}

func (b builder) fileData(p spec.Path) []byte {
	_, data := b.file(p)
	return data
}

func (b builder) file(p spec.Path) (string, []byte) {
	if p == (spec.Path{}) {
		return "", nil
	}
	if strings.Contains(p.Name, "-----BEGIN") {
		b.fail(p.Key, "takes the path of a file, not its contents")
		return "", nil
	}
	path := p.Name
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.dir, path)
	}
	data, err := b.readFile(path)
	if err != nil {
		b.fail(p.Key, "%v; check the path and its permissions", err)
	}
	return path, data
}
