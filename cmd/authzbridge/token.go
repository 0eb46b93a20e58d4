package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/authzbridge/authzbridge/exchange"
)

// readToken reads one token from a file, or from standard input. Tokens are never arguments, which
// other users can see; in case one was given all the same, no error quotes the path.
func readToken(cmd *cobra.Command, path string) (string, error) {
	input := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("--token-file takes the path of a file: %w", failure.Err)
		}
		defer file.Close()
		input = file
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), 2*exchange.MaxTokenBytes))
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}

	words := strings.Fields(string(data))
	if len(words) == 2 && strings.EqualFold(words[0], "bearer") {
		words = words[1:]
	}
	if len(words) != 1 || len(words[0]) > exchange.MaxTokenBytes || strings.ContainsFunc(words[0], func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("--token-file must hold exactly one token of at most 32 KiB, as plain UTF-8 text")
	}
	return words[0], nil
}
