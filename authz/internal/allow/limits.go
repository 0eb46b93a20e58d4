package allow

import (
	"regexp"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// These keep one team's rule from taking the time or the memory that others need.
const (
	maxBytes = 4096
	maxDepth = 32
	// maxPatternSize counts the instructions of a compiled regular expression.
	maxPatternSize = 300
	// maxCost is roughly a number of steps.
	maxCost = 50_000
)

// costs charges a call by the size of its arguments. CEL's own prices depend on types, which a claim
// does not have at compile time, so to them any work on a claim is one step.
type costs struct {
	// patternSizes has the size of each regular expression in the rule.
	patternSizes map[string]int
}

func (c costs) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	if function == overloads.Matches {
		return new(1 + c.ofMatch(args))
	}
	var size uint64
	for _, arg := range args {
		switch arg := arg.(type) {
		case types.String:
			if function == "split" {
				size += uint64(len(arg)) * 4 // it may make a value of each byte
			}
			size += uint64(len(arg)) / 10
		case types.Bytes:
			size += uint64(len(arg)) / 10
		case traits.MutableLister: // the result of map or filter so far, which was paid for item by item
		case traits.Lister, traits.Mapper:
			if function != overloads.Size && function != operators.Index {
				size += uint64(types.NewSizeCalculator(types.SizeCalculatorMaxDepth(maxDepth)).AggregateSize(arg))
			}
		}
	}
	return new(1 + size/4)
}

// ofMatch prices a match by its worst case, in which each byte meets each instruction.
func (c costs) ofMatch(args []ref.Val) uint64 {
	text, _ := args[0].(types.String)
	pattern, _ := args[1].(types.String)
	return uint64(len(text) * c.patternSizes[string(pattern)] / 20) //nolint:gosec // sizes are not negative
}

// boundedMatches compiles each pattern once, and does not begin a match that would cost more than a
// whole rule may.
func (c costs) boundedMatches() *interpreter.RegexOptimization {
	factory := func(call interpreter.InterpretableCall, pattern string) (interpreter.InterpretableCall, error) {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		c.patternSizes[pattern], err = types.RegexProgramSize(pattern)
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			text, isText := args[0].(types.String)
			if !isText || c.ofMatch(args) > maxCost { // the charge that follows stops the rule
				return types.NoSuchOverloadErr()
			}
			return types.Bool(compiled.MatchString(string(text)))
		}), err
	}
	return &interpreter.RegexOptimization{Function: overloads.Matches, RegexIndex: 1, Factory: factory}
}

// isShortAndLinear reports whether a rule has only a few steps, none of which repeats or does more than
// read its arguments once. Such a rule needs no cost limit.
func isShortAndLinear(tree *cel.Ast) bool {
	const maxNodes = 40
	nodes := ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.AllMatcher())
	return len(nodes) <= maxNodes && !slices.ContainsFunc(nodes, func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.ComprehensionKind || e.Kind() == ast.CallKind && !isCall(e,
			operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Equals, operators.NotEquals,
			operators.In, operators.Index, overloads.StartsWith, overloads.EndsWith)
	})
}

// refuseUnbounded reports the forms in which a single step could do any amount of work, as a step is
// charged for only once it is done.
func refuseUnbounded(e ast.NavigableExpr, issues *cel.Issues) {
	switch e.Kind() {
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case "replace", "indexOf", "lastIndexOf":
			issues.ReportErrorAtID(e.ID(), "%s is not available; use contains, matches or split", call.FunctionName())
		case overloads.Matches:
			if args := call.Args(); len(args) == 0 || args[len(args)-1].Kind() != ast.LiteralKind {
				issues.ReportErrorAtID(e.ID(), "the pattern of matches must be written out in quotes")
			} else if _, err := types.CompileRegexWithLimit(textOf(args[len(args)-1]), maxPatternSize); err != nil {
				issues.ReportErrorAtID(e.ID(), "the pattern of matches cannot be used: %v", err)
			}
		}
	case ast.ListKind, ast.MapKind, ast.StructKind:
		// With [x, x] or {x: x}, each loop could double a value's size.
		if e.Kind() == ast.ListKind && e.AsList().Size() < 2 {
			return
		}
		if len(ast.MatchDescendants(e, isLoopVariable)) > 1 {
			issues.ReportErrorAtID(e.ID(), "a list or map can hold a loop's variable only once")
		}
	}
}

func isLoopVariable(e ast.NavigableExpr) bool {
	return e.Kind() == ast.IdentKind && e.AsIdent() != claimsVariable && e.AsIdent() != "request"
}
