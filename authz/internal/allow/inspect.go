package allow

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// Reads says what a rule looks at.
type Reads struct {
	// Claims are the dotted names that are written out in the rule.
	Claims []string
	// Headers are all that it reads.
	Headers      []string
	Method, Path bool

	// members are the top-level claims that it reads. An empty one means that it may read any.
	members []string
}

// AnyClaim reports whether the rule reads claims at all.
func (r *Reads) AnyClaim() bool { return len(r.members) > 0 }

// inspect finds what a parsed rule reads, and the mistakes that CEL would let pass.
func (r *Reads) inspect(tree *cel.Ast, source string) *cel.Issues {
	issues := cel.NewIssuesWithSourceInfo(common.NewErrors(common.NewTextSource(source)), tree.NativeRep().SourceInfo())
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.AllMatcher()) {
		refuseUnbounded(e, issues)
		if e.Kind() == ast.ComprehensionKind && slices.Contains([]string{claimsVariable, "request"}, e.AsComprehension().IterVar()) {
			issues.ReportErrorAtID(e.ID(), "give the loop's variable a name of its own")
		}
		switch variable := variableOf(e); variable {
		case claimsVariable:
			member, _ := keyRead(e)
			if r.members = append(r.members, member); member != "" {
				r.Claims = append(r.Claims, dottedName(e))
			}
		case headersVariable:
			// A gateway that shows the bridge only some headers must be told which.
			if name, _ := keyRead(e); header.IsToken(name) && name == strings.ToLower(name) {
				r.Headers = append(r.Headers, name)
			} else {
				issues.ReportErrorAtID(e.ID(), "write out the header's name, in lower case, as in request.headers['x-tenant']")
			}
		case methodVariable, hostVariable, pathVariable:
			r.Method, r.Path = r.Method || variable == methodVariable, r.Path || variable == pathVariable
			refuseImpossible(e, variable, issues)
		}
	}
	return issues
}

// variableOf returns the name that e would have as a variable, or "".
func variableOf(e ast.Expr) string {
	switch {
	case e.Kind() == ast.IdentKind:
		return strings.TrimPrefix(e.AsIdent(), ".")
	case e.Kind() == ast.SelectKind && variableOf(e.AsSelect().Operand()) == "request":
		return "request." + e.AsSelect().FieldName()
	}
	return ""
}

// keyRead returns the key that is read from the map e, as in e.key, e['key'] or 'key' in e, if that is
// written out. value is the expression for the key's value, if there is one.
func keyRead(e ast.NavigableExpr) (key string, value ast.NavigableExpr) {
	parent, ok := e.Parent()
	switch {
	case !ok:
	case parent.Kind() == ast.SelectKind:
		return parent.AsSelect().FieldName(), parent
	case isCall(parent, operators.Index):
		return textOf(parent.AsCall().Args()[1]), parent
	case isCall(parent, operators.In):
		return textOf(parent.AsCall().Args()[0]), nil
	}
	return "", nil
}

// dottedName follows the keys that are read from claims, as far as they are written out.
func dottedName(claims ast.NavigableExpr) string {
	var keys []string
	for key, value := keyRead(claims); key != ""; key, value = keyRead(value) {
		if value == nil && len(keys) > 0 {
			break // 'a' in claims.groups names a value, and no claim
		}
		if keys = append(keys, key); value == nil {
			break
		}
	}
	return strings.Join(keys, ".")
}

func isCall(e ast.Expr, functions ...string) bool {
	return e.Kind() == ast.CallKind && slices.Contains(functions, e.AsCall().FunctionName())
}

// textOf returns the value of a string literal, or "".
func textOf(e ast.Expr) string {
	text, _ := e.AsLiteral().(types.String)
	return string(text)
}
