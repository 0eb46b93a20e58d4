package config

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/base/seal"
)

// secret reads a string, {env: NAME} or {file: PATH}, and checks that it has a value. No message
// quotes what was written, in case that is the secret itself.
func (n node) secret() exchange.Secret {
	const forms = "write the secret itself in quotes, {env: NAME} or {file: PATH}"
	if !n.isSet() {
		return exchange.Secret{}
	}
	if n.is(yaml.ScalarNode) {
		value := strings.TrimRight(n.yaml.Value, "\r\n")
		if value == "" || strings.HasPrefix(value, "${") || strings.HasPrefix(value, "$(") {
			n.fail("is empty or an unexpanded variable; %s", forms)
		}
		return exchange.Secret{Value: value}
	}

	var source []entry
	if n.is(yaml.MappingNode) {
		source = n.entries()
	}
	switch {
	case len(source) == 1 && source[0].key == "env":
		name := source[0].text()
		value := strings.TrimRight(os.Getenv(name), "\r\n")
		if value == "" {
			n.fail("the environment variable %s is unset or empty; export it", name)
		}
		return exchange.Secret{Value: value}
	case len(source) == 1 && source[0].key == "file" && source[0].isSet():
		secret := exchange.Secret{File: source[0].filePath()}
		if _, err := secret.Read(); err != nil {
			source[0].fail("%v", err)
		}
		return secret
	}
	n.fail(forms)
	return exchange.Secret{}
}

// secretValue is secret for a setting that is read only once.
func (n node) secretValue() string {
	value, _ := n.secret().Read() // secret has reported it
	return strings.TrimSpace(value)
}

func (n node) key() []byte {
	known := len(n.d.errs)
	text := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(n.secretValue())
	key, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil && len(key) == seal.KeySize {
		return key
	}
	if len(n.d.errs) == known {
		n.fail("must be %d bytes in base64; make one with `authzbridge keygen`", seal.KeySize)
	}
	return nil
}

// filePath returns a readable file's path. A relative one starts from the configuration file.
func (n node) filePath() string {
	path, _ := n.file()
	return path
}

func (n node) fileData() []byte {
	_, data := n.file()
	return data
}

func (n node) file() (string, []byte) {
	path := n.text()
	if !n.isSet() {
		return "", nil
	}
	if strings.Contains(path, "-----BEGIN") {
		n.fail("takes the path of a file, not its contents")
		return "", nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(n.d.dir, path)
	}
	data, err := n.d.sources.read(path)
	if err != nil {
		n.fail("%v; check the path and its permissions", err)
	}
	return path, data
}
