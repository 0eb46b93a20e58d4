package spec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const noBreakSpace = "this line has a no-break space, or another that only looks plain; use plain spaces"

const oddSpace = `[\x{a0}\x{2000}-\x{200a}\x{202f}\x{3000}]`

// parse returns the one YAML document in data.
func parse(data []byte) (*yaml.Node, *Problem) {
	if line := lineOfNegatedRule(data); line > 0 {
		return nil, &Problem{Line: line, Message: `a rule that starts with ! needs double quotes, as in allow: "!has(claims.banned)"`}
	}
	root, problem := parseYAML(data)
	if !bytes.ContainsFunc(data, func(r rune) bool { return r > unicode.MaxASCII }) { // far quicker than the search below
		return root, problem
	}
	// YAML takes an odd space for a letter, so it would complain of another line, or of nothing.
	line := lineOf(data, `(?m)^([ -]*|[^#"'\n]*\w:)`+oddSpace+`|^[ -]*\w+`+oddSpace+`+:`)
	if line > 0 && (root == nil || !hasOddSpaceInProse(root)) {
		return nil, &Problem{Line: line, Message: noBreakSpace}
	}
	return root, problem
}

// lineOfNegatedRule finds a rule with a bare "!" at its start. YAML takes that for a tag, and drops a
// lone one without a word, which would turn the rule round.
func lineOfNegatedRule(data []byte) int {
	const negated = `allow["']?:\s+(?:(?:#.*|&\S+)\s+)*!`
	if !bytes.ContainsRune(data, '!') || lineOf(data, negated) == 0 { // far quicker than the search below
		return 0
	}
	return lineOf(data, `(?m)^(?:[ -]*|[^#\n]*[{,] *|(?:[^#"'\n]|"[^"\n]*"|'[^'\n]*')*[{,] *)["']?`+negated)
}

// hasOddSpaceInProse reports whether a block of text has one, as French does before a colon.
func hasOddSpaceInProse(n *yaml.Node) bool {
	return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && lineOf([]byte(n.Value), oddSpace) > 0 || slices.ContainsFunc(n.Content, hasOddSpaceInProse)
}

func parseYAML(data []byte) (*yaml.Node, *Problem) {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &Problem{Line: 1, Message: "the file is empty; it needs at least routes"}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, new(syntaxProblem(data, err))
		case document.Content[0].ShortTag() == "!!null": // a stray ---
		case root != nil:
			return nil, &Problem{Line: document.Line, Message: "a second document starts here; remove the --- line"}
		default:
			root = document.Content[0]
		}
	}
}

// syntaxProblem adds the likely cause to the parser's message, whose line is often only near it.
func syntaxProblem(data []byte, err error) Problem {
	p := Problem{Line: 1, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if m := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(p.Message); m != nil {
		p.Line, _ = strconv.Atoi(m[1]) // it is digits
		p.Message = m[2]
	}
	if strings.Contains(p.Message, "anchor") {
		p.Message = "a value starts with * or &; put it in quotes" // the parser would quote it, and it may be a secret
	}
	if strings.Contains(p.Message, "UTF-8") || strings.Contains(p.Message, "control characters") {
		p.Message = "the file is not UTF-8 text; save it as UTF-8"
	}

	for _, cause := range []struct{ pattern, remedy string }{
		{"(?m)^```", "this line is a Markdown fence; remove it and its closing one"},
		{`(?m)^ *\t+[ \t]*[^\s#]`, "this line is indented with a tab; use spaces"},
		{`(?m)^[^#\n]*\x{a0}`, noBreakSpace},
		{`(?m)^[^#\n]*[\s\[,]\*(\.|\s*[\],\r\n])`, `a value that starts with * needs quotes, as in "*.example.com"`},
		{`(?m)^[^#\n]*[{,] *\w+: +:\d`, `inside braces an address needs quotes, as in ":9001"`},
		{`(?m)^[^#\n]*\ballow: +('[^'\n]*' +[^\s#,}]|[^"'|>\s].*: )`, `put the whole rule in double quotes, as in allow: "'staff' in claims.groups"`},
		{`(?m)^[ -]*[A-Za-z]+:[^\s:/]`, "a key's colon needs a space after it"},
	} {
		if line := lineOf(data, cause.pattern); line > 0 {
			return Problem{Line: line, Message: cause.remedy}
		}
	}
	p.Message = "not valid YAML: " + p.Message
	return p
}

// lineOf returns the line on which pattern first matches, or 0.
func lineOf(data []byte, pattern string) int {
	at := regexp.MustCompile(pattern).FindIndex(data)
	if at == nil {
		return 0
	}
	return 1 + bytes.Count(data[:at[0]], []byte("\n"))
}
