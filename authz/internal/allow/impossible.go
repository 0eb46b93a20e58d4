package allow

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
)

// refuseImpossible reports each text that the variable e is directly compared with, and that its
// canonical form can never hold. Under a "!", such a mistake would let everything through.
func refuseImpossible(e ast.NavigableExpr, variable string, issues *cel.Issues) {
	call, ok := e.Parent()
	if !ok || call.Kind() != ast.CallKind {
		return
	}
	fromStart := isCall(call, operators.Equals, operators.NotEquals, operators.In, overloads.StartsWith)
	for _, text := range textsIn(call.AsCall().Args()) {
		parts := []string{text}
		if isCall(call, overloads.Matches) {
			pattern, _ := syntax.Parse(text, syntax.Perl) // refuseUnbounded reports one that is wrong
			parts = literalsIn(pattern)
		} else if !fromStart && !isCall(call, overloads.EndsWith, overloads.Contains) {
			return
		}
		for _, part := range parts {
			if form := formThatExcludes(variable, part, fromStart); form != "" {
				issues.ReportErrorAtID(e.ID(), "%q can never match %s, which %s", part, variable, form)
			}
		}
	}
}

// textsIn returns the texts that are written out among args, or in a list among them.
func textsIn(args []ast.Expr) (texts []string) {
	for _, arg := range args {
		if arg.Kind() == ast.ListKind {
			texts = append(texts, textsIn(arg.AsList().Elements())...)
		} else if text := textOf(arg); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// literalsIn returns the parts of a pattern that stand for exactly themselves.
func literalsIn(pattern *syntax.Regexp) (texts []string) {
	if pattern == nil {
		return nil
	}
	if pattern.Op == syntax.OpLiteral && pattern.Flags&syntax.FoldCase == 0 {
		return []string{string(pattern.Rune)}
	}
	for _, part := range pattern.Sub {
		texts = slices.Concat(texts, literalsIn(part))
	}
	return texts
}

// formThatExcludes describes a variable's form if text cannot occur in it, or at its start.
func formThatExcludes(variable, text string, atStart bool) string {
	isLower := text == strings.ToLower(text)
	switch variable {
	case methodVariable:
		if text != strings.ToUpper(text) {
			return "is in upper case"
		}
	case hostVariable:
		if hasPort := strings.Contains(text, "]:") || strings.Contains(text, ".") && strings.Contains(text, ":"); !isLower || hasPort {
			return "is in lower case, with no port"
		}
	case pathVariable:
		if !isLower || strings.ContainsAny(text, `;\?`) || strings.Contains(text, "//") || hasEscape(text) {
			return `is decoded and in lower case, with no query, ";", "\" or doubled slash`
		}
		if atStart && text[0] != '/' {
			return "starts with /"
		}
	}
	return ""
}

func hasEscape(text string) bool {
	return strings.Contains(text, "%") && regexp.MustCompile(`%[[:xdigit:]]{2}`).MatchString(text)
}
