// Package allow compiles and runs a route's rule, which is written in CEL.
package allow

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// The variables of a rule. Each part of the request is one, so that a mistyped part does not compile.
const (
	claimsVariable  = "claims"
	methodVariable  = "request.method"
	hostVariable    = "request.host"
	pathVariable    = "request.path"
	headersVariable = "request.headers"
)

// environment is made on first use, so a bridge with no rule does not pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(claimsVariable, cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable(methodVariable, cel.StringType),
		cel.Variable(hostVariable, cel.StringType),
		cel.Variable(pathVariable, cel.StringType),
		cel.Variable(headersVariable, cel.MapType(cel.StringType, cel.StringType)),
		ext.Strings(ext.StringsVersion(0)),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserRecursionLimit(maxDepth),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

// Rule is a compiled expression. It is safe for concurrent use.
type Rule struct {
	Reads
	// program is made again from the text at the first request. It is larger than all the rest of a route,
	// and in a large table most routes are idle.
	program func() (cel.Program, error)
}

// Compile checks source. Its errors are [field.Errors] under the key "allow".
func Compile(source string) (*Rule, error) {
	var errs field.Errors
	env, err := environment()
	if err != nil {
		return nil, field.Under("allow", err)
	}
	if len(source) > maxBytes {
		errs.Add("allow", "is over %d bytes; split the route, or shorten the rule", maxBytes)
		return nil, errs
	}

	rule := &Rule{}
	tree, issues := env.Parse(source)
	if issues.Err() == nil { // first, because the type checker has no limit of its own
		issues = rule.inspect(tree, source)
	}
	if issues.Err() == nil {
		tree, issues = env.Check(tree)
	}
	if issues.Err() != nil {
		return nil, located(issues, source)
	}
	if result := tree.OutputType(); !result.IsAssignableType(cel.BoolType) {
		errs.Add("allow", "must be true or false, and is a %s; compare it with something", result)
		return nil, errs
	}
	rule.program = sync.OnceValues(func() (cel.Program, error) {
		tree, issues := env.Compile(source)
		if issues.Err() != nil {
			return nil, issues.Err()
		}
		if isShortAndLinear(tree) { // counting its steps would take longer than running them
			return env.Program(tree)
		}
		prices := costs{patternSizes: map[string]int{}}
		return env.Program(tree, cel.CostTracking(prices), cel.CostLimit(maxCost), cel.OptimizeRegex(prices.boundedMatches()))
	})
	return rule, nil
}

// located gives each issue the line of the rule that it is on, if there are several.
func located(issues *cel.Issues, source string) (errs field.Errors) {
	for _, issue := range issues.Errors() {
		key, message := "allow", strings.Replace(issue.Message, " (in container '')", "", 1)
		if strings.Contains(source, "\n") {
			key = field.Line(key, issue.Location.Line())
		}
		if strings.HasPrefix(message, "undeclared reference") {
			message += "; a rule has claims, and request with method, host, path and headers, and text goes in quotes"
		}
		errs.Add(key, "column %d: %s", max(issue.Location.Column()+1, 1), message)
	}
	return errs
}

// Request is what a rule is shown of a request, in canonical form.
type Request struct {
	Method, Host string
	// Paths are the ways in which an application may read the path. The rule must allow each.
	Paths  []string
	Header map[string]string
}

// ClaimsIn decodes the claims that the rule reads, for any number of checks. size is about their memory.
func (r *Rule) ClaimsIn(sources claims.Sources) (_ claims.Object, size int) {
	var read claims.Sources
	for _, set := range sources {
		part := claims.Set{}
		for name, raw := range set {
			if slices.Contains(r.members, name) || slices.Contains(r.members, "") {
				// Each value has a header, and each object a table, which can be far larger than their text.
				part[name], size = raw, size+len(name)+len(raw)+48*(1+bytes.Count(raw, []byte(",")))+400*bytes.Count(raw, []byte("{"))
			}
		}
		read = append(read, part)
	}
	return read.Merged(), size
}

// Check returns nil if the rule allows the request, and otherwise why it does not. The error holds
// nothing of the request or the claims, so it can be logged.
func (r *Rule) Check(req Request, caller claims.Object) error {
	program, err := r.program()
	if err != nil {
		return err
	}
	in := &input{Request: req, claims: caller}
	if !r.Path {
		req.Paths = []string{""}
	}
	if len(req.Paths) == 0 {
		return errors.New("the path cannot be read")
	}
	for _, in.path = range req.Paths {
		result, _, err := program.Eval(in)
		switch {
		case err != nil:
			return r.explain(err)
		case result == types.False:
			return errors.New("the rule is false")
		case result != types.True:
			return fmt.Errorf("the rule gave a %s, and not true or false", result.Type().TypeName())
		}
	}
	return nil
}

// explain passes on none of CEL's own messages, which can quote any value.
func (r *Rule) explain(err error) error {
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return errors.New("the rule went over its cost limit")
	}
	key, isAbsent := strings.CutPrefix(err.Error(), "no such key: ")
	isNamed := func(name string) bool { return strings.Contains("."+name+".", "."+key+".") }
	switch {
	case isAbsent && (slices.Contains(r.Headers, key) || slices.ContainsFunc(r.Claims, isNamed)):
		return fmt.Errorf("the rule reads %s, which is absent; test for it first if it is optional", key)
	case isAbsent:
		return errors.New("the rule reads a key that is absent")
	}
	return errors.New("the rule failed, as it does if a claim has another type than it expects")
}

// input gives a rule its variables.
type input struct {
	Request
	path   string
	claims claims.Object
}

func (*input) Parent() interpreter.Activation { return nil }

func (in *input) ResolveName(name string) (any, bool) {
	switch name {
	case claimsVariable:
		return in.claims, true
	case methodVariable:
		return in.Method, true
	case hostVariable:
		return in.Host, true
	case pathVariable:
		return in.path, true
	case headersVariable:
		return in.Header, true
	}
	return nil, false
}
